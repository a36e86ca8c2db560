// The frames and metrics that -e requests and -e io write, and that their analyses read.
#pragma once

// A request's stack is its route, and then a class of status such as "[2xx]", or one of these.
#define FRAME_NO_ANSWER "[no answer]"
#define FRAME_NO_STATUS "[unknown status]"
#define FRAME_NOT_TIMED "[not timed]" // its sample only counts requests
#define OTHER_ROUTES "[other routes]"

#define FRAME_WAITING_PREFIX "[waiting: " // then a peer's name and "]"
#define PEER_NAME_CLIENT "client"
#define PEER_NAME_LISTENER "new connections"
#define PEER_NAME_OTHERS "other peers"

// The budget lets only one request or wait in so many be followed. Its row has the event's name.
#define TOPIC_THINNED "thinned"

// How many connections began to carry each protocol, since the last such set.
#define TOPIC_UNREADABLE "unreadable-connections"
#define METRIC_TLS "TLS"
#define METRIC_HTTP_2 "HTTP/2"
#define UNREADABLE_ADVICE                                                                          \
    "mark them as spans, with traceEventIO \"START label\" and \"STOP label\", and record with "   \
    "--markers"

// A thread waits for a child, which is stuck writing to a pipe that only this process can read. The
// row has the child's pid, and its name as text.
#define TOPIC_FULL_PIPE "full-pipe"
#define METRIC_CHILD "child"
#define METRIC_STUCK_TIME "stuck_nanoseconds" // so far
#define FULL_PIPE_PROBLEM                                                                          \
    "It waits for a child to exit, while its child %s (pid %d) is stuck writing to a pipe that "   \
    "is "                                                                                          \
    "full, and that this program has not read for %s or more."
#define FULL_PIPE_REMEDY                                                                           \
    "Read all of the child's output before waitForProcess, or in another thread, as "              \
    "readProcessWithExitCode does."
