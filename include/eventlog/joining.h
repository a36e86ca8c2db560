// Reads several eventlogs as one recording. Its time starts with the first. A log that cannot be
// read is left out, with a notice.
#pragma once

#include "eventlog/replay.h"

// Those of a directory, as the agent leaves them, in order of name.
Recording *recording_open_joined(const char *directory, GError **error);
// Those that follow each other in one file.
Recording *recording_join_logs(const EventReader *file, GError **error);
