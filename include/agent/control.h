// The commands that a client of eventlog-socket sends. Anything malformed is passed over.
#pragma once

#include "base/bytes.h"

typedef enum { CONTROL_NONE, CONTROL_START, CONTROL_STOP } ControlCommand;

// Removes bytes from the front of `received` up to the next command of ghc-stack-profiler's, and
// returns it. With CONTROL_NONE, what is left is at most the start of one message.
ControlCommand control_take(GByteArray *received);
