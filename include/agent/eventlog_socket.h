// Serves the live eventlog on a Unix socket, to one client at a time, as eventlog-socket does.
#pragma once

#include "agent/destination.h"
#include "collector/collector.h"
#include "eventlog/stack_messages.h"

// `changed` is called when it starts or stops wanting samples.
Destination *eventlog_socket_create(const char *path, WireFormat wire, const Collector *collector,
                                    void (*changed)(void *context), void *context, GError **error);
