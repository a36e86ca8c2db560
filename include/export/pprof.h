// Profiles in pprof's format.
#pragma once

#include "export/message_builder.h"

// Not compressed. Samples carry the labels pid, process, container_id and thread_label.
GBytes *pprof_encode(const ProfilePart *part);
