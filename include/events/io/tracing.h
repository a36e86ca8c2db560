// The tracing of system calls, which -e requests and -e io share.
#pragma once

#include "events/event.h"

bool tracing_join(const EventSetup *setup, GError **error);
void tracing_leave(void);
// An Event's `set_enabled`. Other processes pass through the tracing only while it is on.
void tracing_set_enabled(Event *event, bool enabled);
