// Fetching debug files from the servers in DEBUGINFOD_URLS.
#pragma once

#include "binary/binary.h"

#include <stdatomic.h>

// False if the variable is not set, or this build has no network support.
bool debug_server_is_configured(void);
// NULL unless a server has a file with this build id. May take long.
Binary *debug_server_fetch(const char *build_id, const atomic_bool *cancelled);
