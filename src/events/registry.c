#include "events/registry.h"

static GSList *types;

static int compare_names(const void *a, const void *b) {
    return strcmp(((const EventType *)a)->name, ((const EventType *)b)->name);
}

void event_register(const EventType *type) {
    types = g_slist_insert_sorted(types, (void *)type, compare_names);
}

static const EventType *find_type(const char *name, GError **error) {
    g_autoptr(GString) known = g_string_new(NULL);
    for (const GSList *at = types; at; at = at->next) {
        const EventType *type = at->data;
        if (g_ascii_strcasecmp(type->name, name) == 0)
            return type;
        g_string_append_printf(known, "%s%s", known->len ? ", " : "", type->name);
        if (type->needs_argument)
            g_string_append_printf(known, ":%s", type->argument);
    }
    const char *other = g_ascii_strcasecmp(name, "markers") == 0 ? ", or give --markers"
                        : g_ascii_isupper(*name)
                            ? ", or join types with +, as in exceptions:ErrorCall+IOError"
                            : "";
    fail_as(error, ERROR_USAGE, "there is no event '%s'; choose one of %s%s", name, known->str,
            other);
    return NULL;
}

static bool parse_rate(const char *item, const char *rate, EventRequest *out, GError **error) {
    char *rest;
    out->frequency = g_ascii_strtod(rate, &rest);
    if (!trigger_has_rate(out->type->trigger))
        return fail_as(error, ERROR_USAGE, "-e %s takes no rate; leave out '@%s'", out->type->name,
                       rate);
    return ((!*rest || g_ascii_strcasecmp(g_strchug(rest), "Hz") == 0) && out->frequency >= 1 &&
            out->frequency <= MAX_FREQUENCY) ||
           fail_as(error, ERROR_USAGE, "-e cannot be '%s'; give a rate from 1 to %d, as in %s@999",
                   item, MAX_FREQUENCY, out->type->name);
}

static bool parse_item(char *item, EventRequest *out, GError **error) {
    char *suffix = item + strcspn(item, ":@");
    g_autofree char *name = g_strndup(item, (size_t)(suffix - item));
    const EventType *type = out->type = find_type(g_strchomp(name), error);
    if (!type || (*suffix == '@' && !parse_rate(item, suffix + 1, out, error)))
        return false;
    const char *argument = *suffix == ':' ? g_strchug(suffix + 1) : "";
    if (*argument && !type->argument)
        return fail_as(error, ERROR_USAGE, "-e %s takes no argument; leave out ':%s'", type->name,
                       argument);
    if (!*argument && type->needs_argument)
        return fail_as(error, ERROR_USAGE, "-e %s needs an argument; write -e %s:%s", type->name,
                       type->name, type->argument);
    out->type = *argument && type->with_argument ? type->with_argument : type;
    out->name = g_strconcat(type->name, *argument ? ":" : "", argument, NULL);
    out->argument = *argument ? out->name + strlen(type->name) + 1 : NULL;
    return true;
}

static void request_clear(void *request) {
    g_free(((EventRequest *)request)->name);
}

static bool add_item(GArray *requests, char *item, double frequency, GError **error) {
    EventRequest request = {.frequency = frequency};
    if (!parse_item(item, &request, error))
        return false;
    g_array_append_val(requests, request);
    for (guint i = 0; i + 1 < requests->len; i++) {
        const EventRequest *earlier = &g_array_index(requests, EventRequest, i);
        if (g_strcmp0(earlier->name, request.name) != 0)
            continue;
        if (earlier->frequency != request.frequency)
            return fail_as(error, ERROR_USAGE, "-e names %s with two rates; give only one",
                           request.name);
        g_array_set_size(requests, requests->len - 1);
        break;
    }
    return requests->len <= MAX_EVENTS ||
           fail_as(error, ERROR_USAGE, "-e names too many events; give at most %d", MAX_EVENTS);
}

// A function's name may hold a comma, but only inside parentheses.
static size_t item_length(const char *list) {
    size_t length = 0;
    for (int depth = 0; list[length] && (list[length] != ',' || depth > 0); length++)
        depth += (list[length] == '(') - (list[length] == ')');
    return length;
}

GArray *event_requests_parse(const GPtrArray *values, double frequency, GError **error) {
    g_autoptr(GArray) requests = g_array_new(false, false, sizeof(EventRequest));
    g_array_set_clear_func(requests, request_clear);
    for (guint i = 0; i < (values ? values->len : 1); i++) {
        for (const char *rest = values ? values->pdata[i] : "cpu"; *rest; rest += *rest == ',') {
            g_autofree char *item = g_strndup(rest, item_length(rest));
            rest += strlen(item);
            if (*g_strstrip(item) && !add_item(requests, item, frequency, error))
                return NULL;
        }
    }
    if (requests->len > 0)
        return g_steal_pointer(&requests);
    fail_as(error, ERROR_USAGE, "-e names no event; give one or more, as in -e cpu,alloc");
    return NULL;
}
