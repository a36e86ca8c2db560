// What a blocked thread waits for, in the words of its program.
#pragma once

#include "names/symbolizer.h"
#include "rts/live/threads.h"

// The threaded runtime parks delays and I/O on MVars. Tells those apart where the code has names.
// `waiting_code`, here and below, is from thread_waiting_code.
ThreadState wait_reason_refine(Symbolizer *symbolizer, const CodeMap *map, ThreadState state,
                               uint64_t waiting_code, const Sample *sample);
// The transaction that a thread waits to run again, or NULL. Its stack ends where it called that.
const Location *wait_reason_transaction(Symbolizer *symbolizer, const CodeMap *map,
                                        ThreadState state, uint64_t waiting_code);
// Such as "[waiting: MVar]".
const char *wait_reason_frame(ThreadState state);
