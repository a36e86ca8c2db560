// The STM transaction that a thread is in.
#pragma once

#include "rts/closure_reader.h"
#include "rts/live/haskell_thread.h"

bool transaction_is_open(const ClosureReader *reader, const HaskellThread *thread);
// The TVar that it came to last, which is mostly the one that made it retry; or 0.
uint64_t transaction_last_variable(const ClosureReader *reader, const HaskellThread *thread);
// Whether a TVar that it has read has changed since, so that it will have to start again.
bool transaction_is_doomed(const ClosureReader *reader, const HaskellThread *thread);
