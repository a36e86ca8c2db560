// One self-contained recording for each interval, in a directory whose oldest make room.
#pragma once

#include "agent/destination.h"

Destination *rotation_create(const char *directory, uint64_t max_bytes, const ProfileInfo *info,
                             GError **error);
