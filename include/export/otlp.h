// Profiles as an OpenTelemetry export request.
#pragma once

#include "base/bytes.h"
#include "export/message_builder.h"

// One resource for each process, with its pid, name and container added to `attributes`, which
// holds keys and values in turn. Without a service.name there, the process's name serves.
GBytes *otlp_encode(const ProfilePart *part, const GPtrArray *attributes);
// Whether the body of a successful answer says that some profiles were rejected all the same.
bool otlp_answer_rejects(Bytes answer);
