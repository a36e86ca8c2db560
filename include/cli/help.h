// Help, the manual page and shell completions, all from the commands' tables.
#pragma once

#include "cli/options.h"

// Ends with NULL.
extern const Command *const commands[];

void help_print_overview(void);
