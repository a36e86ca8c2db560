#include "cli/options.h"

#include "profile/amounts.h"

#include <math.h>

typedef struct {
    const char *name;
    double factor;
} Unit;

static bool refuse(const Option *option, const char *text, const char *wanted, GError **error) {
    char letter[] = {'-', option->letter, '/', '\0'};
    return fail_as(error, ERROR_USAGE, "%s--%s cannot be '%s'; give %s",
                   option->letter ? letter : "", option->name, text, wanted);
}

bool parse_flag(const Option *option, const char *text, void *field, GError **error) {
    *(bool *)field = true;
    return true;
}

bool parse_enum_flag(const Option *option, const char *text, void *field, GError **error) {
    int *value = field;
    if (*value && *value != (int)option->least)
        return fail_as(error, ERROR_USAGE,
                       "--%s conflicts with an earlier option; give only one of them",
                       option->name);
    *value = (int)option->least;
    return true;
}

bool parse_choice(const Option *option, const char *text, void *field, GError **error) {
    g_auto(GStrv) choices = g_strsplit(option->argument, "|", -1);
    for (int i = 0; choices[i]; i++) {
        if (strcmp(choices[i], text) == 0) {
            *(int *)field = (int)option->least + i;
            return true;
        }
    }
    g_autofree char *list = g_strjoinv(", ", choices);
    g_autofree char *wanted = g_strconcat("one of ", list, NULL);
    return refuse(option, text, wanted, error);
}

bool parse_string(const Option *option, const char *text, void *field, GError **error) {
    *(const char **)field = text;
    return *text || refuse(option, text, "a value that is not empty", error);
}

bool parse_strings(const Option *option, const char *text, void *field, GError **error) {
    GPtrArray **list = field;
    if (!*list)
        *list = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(*list, g_strdup(text));
    return *text || refuse(option, text, "a value that is not empty", error);
}

// pidof and pgrep put spaces or newlines between pids. A name may have a space in it.
bool parse_comma_list(const Option *option, const char *text, void *field, GError **error) {
    bool is_numbers = !text[strspn(text, "0123456789, \t\r\n")];
    g_auto(GStrv) items = g_strsplit_set(text, is_numbers ? ", \t\n" : ",\n", -1);
    size_t count = 0;
    for (char **item = items; *item; item++)
        count += *g_strstrip(*item) && parse_strings(option, *item, field, error);
    return count > 0 || refuse(option, text, "one or more values, with commas between", error);
}

// A plain decimal number and one of the units, within the option's bounds.
static bool read_quantity(const Option *option, const char *text, const Unit *units, double *out) {
    g_autofree char *digits = g_strndup(text, strspn(text, "0123456789."));
    char *rest;
    double number = g_ascii_strtod(digits, &rest);
    const char *unit = text + strlen(digits);
    for (; *digits && !*rest && units->name; units++) {
        *out = number * units->factor;
        if (g_ascii_strcasecmp(unit + strspn(unit, " "), units->name) == 0)
            return *out >= option->least && *out <= option->most;
    }
    return false;
}

bool parse_real(const Option *option, const char *text, void *field, GError **error) {
    g_autofree char *wanted =
        g_strdup_printf("a number from %g to %g", option->least, option->most);
    const char *suffix = g_strcmp0(option->argument, "PERCENT") == 0 ? "%" : NULL;
    return read_quantity(option, text, (const Unit[]){{"", 1}, {suffix, 1}, {0}}, field) ||
           refuse(option, text, wanted, error);
}

bool parse_count(const Option *option, const char *text, void *field, GError **error) {
    g_autofree char *wanted =
        g_strdup_printf("a whole number from %.0f to %.0f", option->least, option->most);
    double value;
    if (!read_quantity(option, text, (const Unit[]){{"", 1}, {0}}, &value) || value != floor(value))
        return refuse(option, text, wanted, error);
    *(uint64_t *)field = (uint64_t)value;
    return true;
}

bool parse_time(const Option *option, const char *text, void *field, GError **error) {
    static const Unit units[] = {{"", 1e9},      {"ns", 1},   {"us", 1e3},   {"ms", 1e6},
                                 {"s", 1e9},     {"m", 60e9}, {"min", 60e9}, {"h", 3600e9},
                                 {"d", 86400e9}, {0}};
    g_autofree char *wanted =
        g_strdup_printf("seconds, or a time such as 500ms or 2m, from %s to a year",
                        spell_time((uint64_t)option->least).text);
    double value;
    if (!read_quantity(&(Option){.least = option->least, .most = 366 * 24 * 3600e9}, text, units,
                       &value))
        return refuse(option, text, wanted, error);
    *(uint64_t *)field = (uint64_t)llround(value);
    return true;
}

bool parse_size(const Option *option, const char *text, void *field, GError **error) {
    static const Unit units[] = {{"", 1},         {"b", 1},       {"k", 0x1p10},   {"kb", 0x1p10},
                                 {"kib", 0x1p10}, {"m", 0x1p20},  {"mb", 0x1p20},  {"mib", 0x1p20},
                                 {"g", 0x1p30},   {"gb", 0x1p30}, {"gib", 0x1p30}, {0}};
    g_autofree char *wanted =
        g_strdup_printf("bytes, or a size such as 512k or 2m, from %.0fk to %.0fm",
                        option->least / 0x1p10, option->most / 0x1p20);
    double value;
    if (!read_quantity(option, text, units, &value))
        return refuse(option, text, wanted, error);
    *(uint64_t *)field = (uint64_t)value;
    return true;
}
