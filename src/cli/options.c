#include "cli/options.h"

#include <getopt.h>
#include <stdio.h>

#define HELP_COLUMN 27

#define FIRST_LONG_CODE 256

typedef struct {
    const Option *option;
    size_t offset;
} BoundOption;

char *option_spelling(const Option *option) {
    char letter[] = {'-', option->letter, ',', ' ', '\0'};
    return g_strdup_printf("%s--%s%s%s", option->letter ? letter : "    ", option->name,
                           option->argument ? " " : "", option->argument ? option->argument : "");
}

void command_print_help(const Command *command) {
    printf("Usage: ghc-spy %s [OPTIONS] %s\n%s.\n", command->name, command->operands,
           command->summary);
    FOR_EACH_OPTION (group, option, command) {
        if (option == group->options && group->title)
            printf("\n%s:\n", group->title);
        g_autofree char *spelling = option_spelling(option);
        if (strlen(spelling) < HELP_COLUMN)
            printf("  %-*s%s\n", HELP_COLUMN, spelling, option->help);
        else
            printf("  %s\n  %*s%s\n", spelling, HELP_COLUMN, "", option->help);
    }
    g_auto(GStrv) examples = g_strsplit(command->examples, "\n", -1);
    puts("\nExamples:");
    for (char **example = examples; *example; example++)
        printf("  %s\n", *example);
}

static bool check_operands(const Command *command, char **operands, GError **error) {
    int count = (int)g_strv_length(operands);
    if (count < command->fewest_operands)
        return fail_as(error, ERROR_USAGE, "an argument is missing; use 'ghc-spy %s %s'",
                       command->name, command->operands);
    if (command->most_operands == RUNS_COMMAND || count <= command->most_operands)
        return true;
    const char *extra = operands[command->most_operands];
    if (g_str_has_prefix(command->operands, "-p") &&
        g_ascii_string_to_unsigned(extra, 10, 1, INT32_MAX, NULL, NULL))
        return fail_as(error, ERROR_USAGE,
                       "'%s' is one argument too many; for a process, write -p %s", extra, extra);
    if (strstr(command->operands, "DIR") && g_str_has_suffix(extra, ".eventlog"))
        return fail_as(error, ERROR_USAGE,
                       "'%s' is one argument too many; to read several recordings as one, name "
                       "their directory",
                       extra);
    return fail_as(error, ERROR_USAGE, "'%s' is one argument too many; see 'ghc-spy %s --help'",
                   extra, command->name);
}

static const BoundOption *binding_for(const GArray *bindings, int code) {
    for (guint i = 0; bindings->data && i < bindings->len; i++) {
        const BoundOption *binding = &g_array_index(bindings, BoundOption, i);
        if (code == FIRST_LONG_CODE + (int)i || (code && code == binding->option->letter))
            return binding;
    }
    return NULL;
}

static bool reject(const Command *command, const GArray *bindings, const char *argument,
                   GError **error) {
    const BoundOption *known = binding_for(bindings, optopt);
    if (known && known->option->argument)
        return fail_as(error, ERROR_USAGE, "--%s needs a value; write --%s %s", known->option->name,
                       known->option->name, known->option->argument);
    if (known)
        return fail_as(error, ERROR_USAGE, "--%s takes no value; leave it out",
                       known->option->name);
    char letter[] = {'-', (char)optopt, '\0'};
    return fail_as(error, ERROR_USAGE, "%s has no option %s; see 'ghc-spy %s --help'",
                   command->name, optopt ? letter : argument, command->name);
}

// getopt takes any unique prefix, which a later release's options could make ambiguous.
static bool is_spelled_out(const Option *option, char **arguments) {
    const char *word = arguments[optind - 1 - (optarg && optarg == arguments[optind - 1])];
    return strncmp(word + 2, option->name, strlen(option->name)) == 0;
}

char **options_parse(const Command *command, char **arguments, void *settings, GError **error) {
    g_autoptr(GArray) bindings = g_array_new(false, false, sizeof(BoundOption));
    g_autoptr(GArray) longs = g_array_new(true, true, sizeof(struct option));
    g_autoptr(GString) shorts = g_string_new(command->most_operands == RUNS_COMMAND ? "+h" : "h");
    FOR_EACH_OPTION (group, option, command) {
        struct option entry = {option->name, option->argument ? required_argument : no_argument,
                               NULL, FIRST_LONG_CODE + (int)bindings->len};
        g_array_append_val(longs, entry);
        g_array_append_vals(bindings, (&(BoundOption){option, group->offset + option->offset}), 1);
        if (option->letter)
            g_string_append_printf(shorts, "%c%s", option->letter, option->argument ? ":" : "");
    }
    g_array_append_vals(longs, (&(struct option){"help", no_argument, NULL, 'h'}), 1);

    opterr = 0;
    int count = (int)g_strv_length(arguments);
    for (int code; (code = getopt_long(count, arguments, shorts->str, (struct option *)longs->data,
                                       NULL)) != -1;) {
        if (code == 'h') {
            command_print_help(command);
            return NULL;
        }
        const BoundOption *binding = binding_for(bindings, code);
        if (binding && code >= FIRST_LONG_CODE && !is_spelled_out(binding->option, arguments)) {
            fail_as(error, ERROR_USAGE, "options cannot be shortened; write --%s",
                    binding->option->name);
            return NULL;
        }
        if (!binding ? !reject(command, bindings, arguments[optind - 1], error)
                     : !binding->option->parse(binding->option, optarg,
                                               (char *)settings + binding->offset, error))
            return NULL;
    }
    return check_operands(command, arguments + optind, error) ? arguments + optind : NULL;
}

void options_release(const Command *command, void *settings) {
    FOR_EACH_OPTION (group, option, command) {
        if (option->parse == parse_strings || option->parse == parse_comma_list)
            g_clear_pointer((GPtrArray **)((char *)settings + group->offset + option->offset),
                            g_ptr_array_unref);
    }
}
