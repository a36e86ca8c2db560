// Commands and their options as tables, from which parsing, help, completions and the manual come.
#pragma once

#include "base/base.h"

typedef struct Option Option;

// Stores `text`, which is NULL for a flag, in `field`.
typedef bool OptionParser(const Option *option, const char *text, void *field, GError **error);

struct Option {
    const char *name;
    char letter;          // or 0
    const char *argument; // NULL for a flag; "a|b" for a choice
    OptionParser *parse;
    size_t offset; // of its field, in the group's settings
    const char *help;
    double least; // of a number, time or size; of a flag that sets an enumeration, the value
    double most;
};

OptionParser parse_flag;       // bool
OptionParser parse_enum_flag;  // an enumeration; flags that share one exclude each other
OptionParser parse_choice;     // an enumeration, numbered from `least`
OptionParser parse_string;     // const char *
OptionParser parse_strings;    // GPtrArray *, added to each time
OptionParser parse_comma_list; // the same, split at commas, or at spaces between numbers
OptionParser parse_real;       // double; a percentage may end in %
OptionParser parse_count;      // uint64_t
OptionParser parse_time;       // uint64_t, in nanoseconds
OptionParser parse_size;       // uint64_t, in bytes

typedef struct {
    const char *title;
    const Option *options; // ends with one that has no name
    size_t offset;         // of the group's settings, in the command's
} OptionGroup;

typedef struct {
    const char *name;
    const char *summary;
    const char *operands;
    const char *examples; // one on each line
    int fewest_operands;
    int most_operands; // or RUNS_COMMAND
    OptionGroup groups[7];
    size_t settings_size;
    // Returns the exit status, which is ignored if `error` is set.
    int (*run)(void *settings, char **operands, GError **error);
} Command;

#define RUNS_COMMAND (-1)

#define FOR_EACH_OPTION(group, option, command)                                                    \
    for (const OptionGroup *group = (command)->groups; group->options; group++)                    \
        for (const Option *option = group->options; option->name; option++)

// Such as "-n, --limit ROWS".
char *option_spelling(const Option *option);
// What --help shows.
void command_print_help(const Command *command);

// `arguments[0]` is the command's name. Returns the operands; or NULL, with no error after --help.
char **options_parse(const Command *command, char **arguments, void *settings, GError **error);
void options_release(const Command *command, void *settings);
