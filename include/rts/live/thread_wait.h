// From the two fields in which a thread says why it is blocked to its state, and what it waits for.
#pragma once

#include "rts/closure_reader.h"
#include "rts/live/haskell_thread.h"

// Sets the state, `lock` and `other_thread` of a thread whose `tso` is known.
void thread_wait_read(const ClosureReader *reader, uint32_t why_blocked, uint64_t block_info,
                      HaskellThread *thread);
