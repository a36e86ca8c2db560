#include "events/runtime/usage.h"

#include "probes/program_files.h"
#include "process/cgroup.h"
#include "process/descriptors.h"

#include <sys/resource.h>

// Readings grow rarer as a recording goes on, so that a day of them stays small.
#define SHORTEST_INTERVAL (100 * MILLISECOND)
#define LONGEST_INTERVAL (5 * SECOND)
#define INTERVALS_IN_AGE 40
#define REST_RATIO 500
#define MANY_DESCRIPTORS 50

// A path may be a user's data, which no recording holds. One that is written in the program is not.
static bool is_written_in_program(const TrackedProcess *tracked, const Emitter *emitter,
                                  const char *path) {
    g_autoptr(GPtrArray) files = program_files_of_map(tracked->map);
    const CodeIndex *index =
        files->len
            ? image_cache_image(symbolizer_images(emitter->builder.symbolizer), files->pdata[0])
                  ->index
            : NULL;
    Bytes constants = index ? binary_section(index->binary, ".rodata").bytes : (Bytes){0};
    return constants.data && memmem(constants.data, constants.size, path, strlen(path) + 1);
}

// That takes the kernel's tables of sockets, so it is done again only when there are more, and
// seldom.
static void describe_descriptors(TrackedProcess *tracked, const Emitter *emitter, int directory,
                                 uint64_t count) {
    UsageWatch *watch = &tracked->usage;
    watch->described_count = MIN(watch->described_count, count);
    if (count < MANY_DESCRIPTORS || count == watch->described_count ||
        !pace_begin(&watch->describing))
        return;
    watch->described_count = count;
    CommonDescriptors common = descriptors_commonest(tracked->process->pid, directory, count);
    g_autofree char *path = common.path;
    text_replace(&watch->description,
                 path && *path == '/' && is_written_in_program(tracked, emitter, path)
                     ? text_format("the file %s", path)
                     : text_new(common.kind));
    pace_end(&watch->describing, REST_RATIO, SECOND, UINT64_MAX);
}

// Cgroups with no limit are dropped, so that the next reading is cheap.
static void add_memory(MetricSet *set, GArray *levels) {
    MemoryUse tightest = {UINT64_MAX};
    for (guint i = levels ? levels->len : 0; i-- > 0;) {
        MemoryUse use = cgroup_memory_use(&g_array_index(levels, CgroupLevel, i));
        use.used = MIN(use.used, use.limit);
        if (use.limit == UINT64_MAX)
            g_array_remove_index(levels, i);
        else if (use.limit - use.used < tightest.limit - tightest.used)
            tightest = use;
    }
    if (tightest.limit == UINT64_MAX)
        return;
    metric_set_add(set, METRIC_MEMORY_USED, tightest.used, NULL);
    metric_set_add(set, METRIC_MEMORY_LIMIT, tightest.limit, NULL);
}

void usage_poll(TrackedProcess *tracked, const Emitter *emitter) {
    UsageWatch *watch = &tracked->usage;
    if (!emitter->sink.metrics || tracked->has_ended || !pace_begin(&watch->pace))
        return;
    auto_fd directory = procfs_open(tracked->process->pid);
    g_auto(MetricSet) set =
        metric_set_make(TOPIC_USAGE, &tracked->sampled, emitter_time(emitter, clock_now()));
    uint64_t count = descriptors_count(directory);
    add_memory(&set, tracked->memory_levels);
    uint64_t interval = (clock_now() - tracked->first_seen) / INTERVALS_IN_AGE;
    pace_end(&watch->pace, REST_RATIO, CLAMP(interval, SHORTEST_INTERVAL, LONGEST_INTERVAL),
             LONGEST_INTERVAL);
    describe_descriptors(tracked, emitter, directory, count);
    metric_set_add(&set, METRIC_DESCRIPTORS, count,
                   count >= MANY_DESCRIPTORS ? watch->description : NULL);
    struct rlimit limit;
    if (prlimit(tracked->process->pid, RLIMIT_NOFILE, NULL, &limit) == 0)
        metric_set_add(&set, METRIC_DESCRIPTOR_LIMIT, limit.rlim_cur, NULL);
    if (count > 0) // a process that is exiting has none
        emitter_send_metrics(emitter, &set);
}
