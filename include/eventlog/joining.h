// Reads the eventlogs of a directory, as the agent leaves them, as one recording.
#pragma once

#include "eventlog/recording.h"

// Its time starts with the first by name. One that cannot be read is left out, with a notice.
Recording *recording_open_joined(const char *directory, GError **error);
