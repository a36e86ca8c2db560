// The frames that end the stack of a thread that waits. A peer's frame may follow one of them.
#pragma once

#include "profile/sample.h"

#define FRAME_OFF_CPU "[off CPU]"
#define FRAME_RUNNABLE "[runnable]"
#define FRAME_THROTTLED "[throttled]"
#define FRAME_WAITING_MVAR "[waiting: MVar]"
#define FRAME_WAITING_STM "[waiting: STM]"
#define FRAME_WAITING_IO "[waiting: I/O]"
#define FRAME_WAITING_DELAY "[waiting: delay]"
#define FRAME_WAITING_FOREIGN "[waiting: foreign call]"
#define FRAME_WAITING_UNKNOWN "[waiting: unknown]"

// Whether it is one of these, a rarer reason, or a peer.
bool frame_is_wait(const Frame *frame);
// The name of its reason, before any peer's; NULL unless the thread waits.
const char *sample_wait_reason(const Sample *sample);
