// What a blocked thread waits for, in the words of its program.
#pragma once

#include "names/symbolizer.h"
#include "rts/threads.h"

// The threaded runtime parks delays and I/O on MVars. Tells those apart where the code has names.
// `handler` is from thread_top_handler.
ThreadState wait_reason_refine(Symbolizer *symbolizer, const CodeMap *map, ThreadState state,
                               uint64_t handler, const Sample *sample);
// Such as "[waiting: MVar]".
const char *wait_reason_frame(ThreadState state);
