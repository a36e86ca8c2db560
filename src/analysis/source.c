#include "analysis/source.h"

void source_clear(Source *source) {
    g_clear_pointer(&source->selector, selector_destroy);
    g_clear_pointer(&source->recording, recording_destroy);
}

bool source_choose_event(Source *source, const char *name, GError **error) {
    const ProfileInfo *info = &source->recording->info;
    source->event = name ? profile_info_find(info, name) : 0;
    if (source->event < info->event_count)
        return true;
    g_autofree char *prefix = g_strconcat(name, ":", NULL);
    g_autoptr(GString) known = g_string_new(NULL);
    size_t matches = 0;
    for (uint32_t i = 0; i < info->event_count; i++) {
        const char *recorded = or_empty(info->events[i].name);
        g_string_append_printf(known, "%s%s", i ? ", " : "", recorded);
        if (g_str_has_prefix(recorded, prefix) || g_ascii_strcasecmp(recorded, name) == 0) {
            source->event = i;
            matches++;
        }
    }
    return matches == 1 ||
           fail(error, "%s has no one event '%s'; choose one of %s, or record with -e %s",
                event_reader_name(source->recording->events), name, known->str, name);
}

void source_replay(const Source *source, StackConsumer consumer) {
    Sink sink = selector_sink(source->selector, consumer);
    recording_replay(source->recording, source->event, &sink);
}

static void add_to_tree(void *tree, const Sample *sample, const ShownStack *stack,
                        size_t root_count) {
    call_tree_add(tree, stack->frames, stack->depth, sample->weight);
}

CallTree *source_tree(const Source *source, MergeRule rule) {
    CallTree *tree = call_tree_create(rule);
    source_replay(source, (StackConsumer){tree, add_to_tree});
    call_tree_finish(tree, BY_NAME);
    return tree;
}

uint64_t source_duration(const Source *source) {
    return selector_duration(source->selector, source->recording->duration);
}
