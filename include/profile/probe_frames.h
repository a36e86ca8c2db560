// The frames and metrics that the probes' events write, and that their analyses read.
#pragma once

#include "profile/event_traits.h"

#define EVENT_CALLS_PREFIX "calls:"
#define EVENT_MARKERS "markers" // only as the name of a gap

#define FRAME_THROWS_PREFIX "[throws: " // then the type and "]"
#define UNKNOWN_EXCEPTION_TYPE "unknown type"
#define FRAME_UNCAUGHT "[uncaught]"
#define FRAME_THROWN_TO "[thrown to a thread]"
#define FRAME_COLLECTION_PREFIX "[GC: generation " // then the number and "]"
#define FRAME_WAITING_TO_COLLECT "[GC: waiting for threads]"

// A stretch in which a probe was disarmed. The set's time is its start. Its first row has the
// event's name, the stretch's length, and as its text what was missed, unless all of it was.
#define TOPIC_PROBE_GAP "probe-gap"
#define METRIC_MISSED "missed_hits" // if the recording has made-up samples in their place

// The time since the last such set in which a collection waited for a thread to stop.
#define TOPIC_STALLS "stalls"
#define METRIC_WAITING "waiting_nanoseconds"
#define METRIC_THREAD "thread"
