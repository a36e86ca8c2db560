// Where `record` keeps its recording.
#pragma once

#include "export/formats.h"

// `output` itself, or if that is to be exported in `format`, an eventlog beside it. Fails if the
// program would write there too. `format` and `program_log` may be NULL.
char *record_path_choose(const char *output, const Format *format, const char *program_log,
                         char *const *command, GError **error);
