// Uprobes on the runtime's traceMarker# and traceEvent#. They run as an event does, but yield
// markers and no samples.
#pragma once

#include "events/event.h"

extern const EventRequest markers_request;
