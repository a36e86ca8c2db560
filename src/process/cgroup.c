#include "process/cgroup.h"

#include "base/clock.h"
#include "process/procfs.h"

// Version 1 says this or more where it means no limit.
#define NO_MEMORY_LIMIT (UINT64_C(1) << 62)

static void level_clear(void *level) {
    g_free(((CgroupLevel *)level)->directory);
}

// A container may see its own cgroup at the root and none at its path, so the root counts too.
static void add_levels(GArray *levels, const char *root, const char *controllers, char *path) {
    for (char *end = path + strlen(path); end; end = strrchr(path, '/')) {
        *end = '\0';
        if (!g_str_has_suffix(path, "/"))
            g_array_append_vals(
                levels,
                (&(CgroupLevel){g_build_filename(root, controllers, path, NULL), *controllers}), 1);
    }
}

GArray *cgroup_levels(const char *membership, const char *root, const char *controller) {
    GArray *levels = g_array_new(false, false, sizeof(CgroupLevel));
    g_array_set_clear_func(levels, level_clear);
    g_auto(GStrv) lines = g_strsplit(membership ? membership : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3); // a number, controllers, and a path
        // A path that leads out of our own cgroup namespace is of cgroups that we cannot see.
        if (g_strv_length(fields) < 3 || strstr(fields[2], "/.."))
            continue;
        g_auto(GStrv) controllers = g_strsplit(fields[1], ",", -1);
        // Where both versions are mounted, a controller that version 1 lacks is under "unified".
        g_autofree char *unified = g_build_filename(root, "unified", NULL);
        if (g_strv_contains((const char *const *)controllers, controller))
            add_levels(levels, root, fields[1], fields[2]);
        else if (!*fields[1])
            add_levels(levels, g_file_test(unified, G_FILE_TEST_IS_DIR) ? unified : root, "",
                       fields[2]);
    }
    return levels;
}

GArray *cgroup_levels_of(pid_t pid, const char *controller) {
    auto_fd directory = procfs_open(pid);
    g_autofree char *membership = procfs_read(directory, "cgroup", NULL);
    return cgroup_levels(membership, CGROUP_ROOT, controller);
}

static uint64_t number_after(const char *text, const char *key, uint64_t otherwise) {
    const char *at = text ? strstr(text, key) : NULL;
    if (!at)
        return otherwise;
    char *end;
    int64_t number = g_ascii_strtoll(at + strlen(key), &end, 10);
    return end > at + strlen(key) && number >= 0 ? (uint64_t)number : otherwise;
}

static char *read_text(const char *folder, const char *name) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    return text;
}

uint64_t read_number(const char *folder, const char *name, const char *key, uint64_t otherwise) {
    g_autofree char *text = read_text(folder, name);
    return number_after(text, key, otherwise);
}

// With version 1, a container learns of the limits above it only from its statistics.
uint64_t cgroup_memory_limit(const CgroupLevel *level) {
    const char *folder = level->directory;
    uint64_t limit =
        level->is_version_1
            ? MIN(read_number(folder, "memory.limit_in_bytes", "", UINT64_MAX),
                  read_number(folder, "memory.stat", "hierarchical_memory_limit ", UINT64_MAX))
            : MIN(read_number(folder, "memory.max", "", UINT64_MAX),
                  read_number(folder, "memory.high", "", UINT64_MAX));
    return limit < NO_MEMORY_LIMIT ? limit : UINT64_MAX;
}

MemoryUse cgroup_memory_use(const CgroupLevel *level) {
    uint64_t limit = cgroup_memory_limit(level);
    if (limit == UINT64_MAX)
        return (MemoryUse){limit};
    const char *folder = level->directory;
    bool is_old = level->is_version_1;
    uint64_t used = read_number(folder, is_old ? "memory.usage_in_bytes" : "memory.current", "", 0);
    g_autofree char *figures = read_text(folder, "memory.stat");
    uint64_t cached =
        number_after(figures, is_old ? "\ntotal_inactive_file " : "\ninactive_file ", 0) +
        number_after(figures, is_old ? "\ntotal_active_file " : "\nactive_file ", 0);
    return (MemoryUse){limit, used - MIN(used, cached)};
}

static CpuQuota quota_of(const CgroupLevel *level) {
    const char *folder = level->directory;
    bool is_old = level->is_version_1;
    CpuQuota own = {MICROSECOND *
                    read_number(folder, is_old ? "cpu.cfs_quota_us" : "cpu.max", "", 0)};
    if (!own.quota)
        return own;
    own.period = MICROSECOND * (is_old ? read_number(folder, "cpu.cfs_period_us", "", 0)
                                       : read_number(folder, "cpu.max", " ", 0));
    g_autofree char *figures = read_text(folder, "cpu.stat");
    own.throttled_periods = number_after(figures, "\nnr_throttled ", 0);
    own.throttled_time = is_old ? number_after(figures, "\nthrottled_time ", 0)
                                : MICROSECOND * number_after(figures, "\nthrottled_usec ", 0);
    return own;
}

CpuQuota cgroup_cpu_quota(GArray *levels) {
    CpuQuota all = {0};
    for (guint i = levels->len; i-- > 0;) {
        CpuQuota own = quota_of(&g_array_index(levels, CgroupLevel, i));
        if (!own.quota || !own.period) {
            g_array_remove_index(levels, i);
            continue;
        }
        if (!all.quota ||
            (double)own.quota / (double)own.period < (double)all.quota / (double)all.period) {
            all.quota = own.quota;
            all.period = own.period;
        }
        all.throttled_periods += own.throttled_periods;
        all.throttled_time += own.throttled_time;
    }
    return all;
}
