#include "profile/sample.h"

#include <xxhash.h>

const char *activity_name(Activity activity) {
    static const char *const names[ACTIVITY_COUNT] = {"haskell", "foreign", "gc",
                                                      "runtime", "kernel",  "waiting"};
    return names[activity];
}

const char *activity_title(Activity activity) {
    if (activity == ACTIVITY_HASKELL || activity == ACTIVITY_GC)
        return activity == ACTIVITY_GC ? "GC" : "Haskell";
    return activity_name(activity);
}

const char *weight_unit_name(WeightUnit unit) {
    static const char *const names[UNIT_COUNT] = {"nanoseconds", "bytes", "count"};
    return names[unit];
}

#define NAME(constant, name, words) name,
#define WORDS(constant, name, words) words,

const char *broken_reason_name(BrokenReason reason) {
    static const char *const names[] = {BROKEN_REASONS(NAME)};
    return names[reason];
}

const char *broken_reason_words(BrokenReason reason) {
    static const char *const words[] = {BROKEN_REASONS(WORDS)};
    return words[reason];
}

SampledProcess sampled_process_copy(const SampledProcess *process, uint32_t id) {
    return (SampledProcess){id,
                            process->pid,
                            text_ref(process->name),
                            text_ref(process->command),
                            text_ref(process->runtime),
                            text_ref(process->container)};
}

SampledProcess *sampled_process_kept(GHashTable *table, const SampledProcess *process) {
    SampledProcess *copy = g_hash_table_lookup(table, as_key(process->id));
    if (!copy) {
        copy = g_new(SampledProcess, 1);
        *copy = sampled_process_copy(process, process->id);
        g_hash_table_insert(table, as_key(process->id), copy);
    }
    return copy;
}

Text sampled_process_title(const SampledProcess *process) {
    return text_format("%s (pid %u)", or_empty(process->name), process->pid);
}

void sampled_process_clear(SampledProcess *process) {
    text_unref(process->name);
    text_unref(process->command);
    text_unref(process->runtime);
    text_unref(process->container);
}

void sampled_process_destroy(void *process) {
    sampled_process_clear(process);
    g_free(process);
}

void profile_info_clear(ProfileInfo *info) {
    for (uint32_t i = 0; i < info->event_count; i++)
        text_unref(info->events[i].name);
    text_unref(info->sampler);
    text_unref(info->target);
    *info = (ProfileInfo){0};
}

ProfileInfo profile_info_copy(const ProfileInfo *info) {
    for (uint32_t i = 0; i < info->event_count; i++)
        text_ref(info->events[i].name);
    text_ref(info->sampler);
    text_ref(info->target);
    return *info;
}

uint32_t profile_info_find(const ProfileInfo *info, const char *event) {
    uint32_t index = 0;
    while (index < info->event_count && g_strcmp0(info->events[index].name, event) != 0)
        index++;
    return index;
}

char *profile_info_event_list(const ProfileInfo *info, const char *separator) {
    GString *list = g_string_new(NULL);
    for (uint32_t i = 0; i < info->event_count; i++)
        g_string_append_printf(list, "%s%s", i ? separator : "", or_empty(info->events[i].name));
    return g_string_free(list, false);
}

Losses losses_since(const Losses *earlier, const Losses *later) {
    Losses since;
    for (size_t i = 0; i < MAX_EVENTS; i++)
        since.by_event[i] = later->by_event[i] - earlier->by_event[i];
    return since;
}

void sample_counts_add(SampleCounts *counts, const Sample *sample) {
    counts->censuses += counts->kept == 0 || sample->time != counts->last_time;
    counts->last_time = sample->time;
    counts->kept++;
    counts->things += sample->count;
    counts->weight += sample->weight;
    counts->by_status[sample->status]++;
    counts->by_broken_reason[sample->broken_reason] += sample->status == STACK_BROKEN;
}

uint64_t sample_origin_hash(const Sample *sample) {
    uint64_t hash = XXH3_64bits(or_empty(sample->label), strlen(or_empty(sample->label)));
    for (size_t i = 0; i < sample->depth; i++)
        hash = XXH3_64bits_withSeed(&sample->stack[i]->id, sizeof sample->stack[i]->id, hash);
    return hash;
}
