#include "cli/record_path.h"

#include "base/log.h"

#include <unistd.h>

static bool is_same_path(const char *one, const char *other) {
    g_autofree char *first = g_canonicalize_filename(one, NULL);
    g_autofree char *second = g_canonicalize_filename(other, NULL);
    return strcmp(first, second) == 0;
}

// With +RTS -l, a program writes NAME.eventlog in the current directory.
static bool is_programs_usual_log(const char *path, char *const *command) {
    g_autofree char *name = g_path_get_basename(or_empty(command[0]));
    g_autofree char *log = g_strconcat(name, ".eventlog", NULL);
    return command[0] && is_same_path(path, log);
}

static bool asks_for_log(char *const *command) {
    bool is_for_runtime = false;
    for (; *command && !(is_for_runtime && g_str_has_prefix(*command, "-l")); command++)
        is_for_runtime |= strcmp(*command, "+RTS") == 0;
    return *command || strstr(or_empty(g_getenv("GHCRTS")), "-l");
}

static bool check_path(const char *path, const char *program_log, char *const *command,
                       GError **error) {
    if (strcmp(path, "-") == 0 && isatty(STDOUT_FILENO))
        return fail_as(error, ERROR_USAGE,
                       "a recording is not text; name a file with -o, or pipe it");
    if ((program_log && is_same_path(path, program_log)) ||
        (is_programs_usual_log(path, command) && asks_for_log(command)))
        return fail_as(error, ERROR_USAGE,
                       "%s is the program's own log too; choose another path with -o", path);
    const char *suffix = strrchr(path, '.');
    if (suffix && !strchr(suffix, '/') && !format_of_path(path))
        log_notice("%s will be an eventlog, since %s is the suffix of no other format", path,
                   suffix);
    return true;
}

static char *recording_path_for(const char *output, const Format *format, char *const *command) {
    if (!format)
        return g_strdup(output);
    size_t stem = g_str_has_suffix(output, ".pb.gz") ? strlen(output) - strlen(".pb.gz")
                                                     : (size_t)(strrchr(output, '.') - output);
    g_autofree char *usual = g_strdup_printf("%.*s.eventlog", (int)stem, output);
    return is_programs_usual_log(usual, command)
               ? g_strdup_printf("%.*s.%s", (int)stem, output, DEFAULT_RECORDING)
               : g_steal_pointer(&usual);
}

char *record_path_choose(const char *output, const Format *format, const char *program_log,
                         char *const *command, GError **error) {
    g_autofree char *path = recording_path_for(output, format, command);
    return check_path(path, program_log, command, error) ? g_steal_pointer(&path) : NULL;
}
