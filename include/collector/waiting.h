// What a blocked thread waits for, in the words of its program.
#pragma once

#include "collector/catalog.h"
#include "rts/threads.h"

// The threaded runtime parks delays and I/O on MVars. Tells those apart where the code has names.
// `handler` is from thread_top_handler.
ThreadState waiting_refine(Catalog *catalog, const CodeMap *map, ThreadState state,
                           uint64_t handler, const Sample *sample);
// Such as "[waiting: MVar]".
const char *waiting_marker(ThreadState state);
