// Profiles in pprof's format.
#pragma once

#include "export/message_builder.h"

// Not compressed. Samples carry the labels pid, process, container_id and thread_label, and
// `argument` for an event such as calls:FUNCTION.
GBytes *pprof_encode(const ProfilePart *part);
