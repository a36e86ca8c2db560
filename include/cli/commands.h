// Every command. Each is defined in the file of its name.
#pragma once

#include "cli/options.h"

extern const Command agent_command;
extern const Command annotate_command;
extern const Command diff_command;
extern const Command dump_command;
extern const Command events_command;
extern const Command export_command;
extern const Command heap_command;
extern const Command help_command;
extern const Command inspect_command;
extern const Command record_command;
extern const Command report_command;
extern const Command top_command;

const Command *command_named(const char *name, GError **error);
