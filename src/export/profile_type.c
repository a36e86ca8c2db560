#include "export/profile_type.h"

// Any other event, such as cpu, wall or exceptions, goes by its own name.
static const struct {
    const char *event;
    const char *weight;
    const char *period;
    bool counts_objects;
} renamed[] = {
    {"alloc", "alloc_space", "space"},
    {"heap", "inuse_space", "space", true},
    {"gc", "gc_pause"},
    {"samples", "events"}, // of another profiler's log; the other column is called samples
};

ProfileType profile_type_of(const EventInfo *event, bool is_for_server) {
    const char *name = or_empty(event->name);
    const char *colon = strchr(name, ':');
    ProfileType type = {.unit = weight_unit_name(event->unit),
                        .argument = colon ? colon + 1 : NULL};
    g_autofree char *plain = g_strndup(name, strcspn(name, ":"));
    g_strlcpy(type.weight, plain, sizeof type.weight);
    for (size_t i = 0; i < G_N_ELEMENTS(renamed); i++) {
        if (strcmp(plain, renamed[i].event) == 0) {
            g_strlcpy(type.weight, renamed[i].weight, sizeof type.weight);
            type.period = renamed[i].period;
            type.counts_objects = renamed[i].counts_objects;
        }
    }
    if (is_for_server || strlen(plain) >= sizeof type.weight)
        g_strcanon(type.weight, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS, '_');
    return type;
}
