#include "heap/room.h"

#include <sys/mman.h>

#define MARGIN_BYTES (16 * MIB)
#define MARGIN_SHARE 8
#define SMALL_STEP (64 * KIB)
#define HUGE_PAGE_BYTES (2 * MIB)

// The files of one version of cgroups. Cached pages of files count as used, but can be taken back.
typedef struct {
    const char *folder;
    const char *limits[2];
    const char *usage;
    const char *cache_keys[2];
} CgroupFiles;

static const CgroupFiles version_2 = {
    "", {"memory.max", "memory.high"}, "memory.current", {"\ninactive_file ", "\nactive_file "}};
static const CgroupFiles version_1 = {"memory",
                                      {"memory.limit_in_bytes", "memory.limit_in_bytes"},
                                      "memory.usage_in_bytes",
                                      {"\ntotal_inactive_file ", "\ntotal_active_file "}};

// The number after `key` in a file, or `otherwise`.
static uint64_t read_number(const char *folder, const char *name, const char *key,
                            uint64_t otherwise) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *text = NULL;
    const char *at = g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, key) : NULL;
    if (!at)
        return otherwise;
    char *end;
    uint64_t number = g_ascii_strtoull(at + strlen(key), &end, 10);
    return end > at + strlen(key) ? number : otherwise;
}

static uint64_t room_in_cgroup(const char *folder, const CgroupFiles *files) {
    uint64_t limit = MIN(read_number(folder, files->limits[0], "", UINT64_MAX),
                         read_number(folder, files->limits[1], "", UINT64_MAX));
    if (limit == UINT64_MAX)
        return limit;
    uint64_t used = read_number(folder, files->usage, "", 0);
    for (size_t i = 0; i < G_N_ELEMENTS(files->cache_keys); i++) {
        uint64_t cached = read_number(folder, "memory.stat", files->cache_keys[i], 0);
        used -= MIN(used, cached);
    }
    return limit - MIN(limit, used);
}

// A limit on any cgroup above ours holds too.
static uint64_t room_in_cgroups(const char *root, const char *own, const CgroupFiles *files) {
    uint64_t room = UINT64_MAX;
    g_autofree char *path = g_strdup(own);
    for (char *end = path + strlen(path); end; end = strrchr(path, '/')) {
        *end = '\0';
        g_autofree char *folder = g_build_filename(root, files->folder, path, NULL);
        uint64_t here = room_in_cgroup(folder, files);
        room = MIN(room, here);
    }
    return room;
}

Room room_measure_in(const char *proc, const char *cgroups) {
    Room room = {KIB * read_number(proc, "meminfo", "MemAvailable:", UINT64_MAX / KIB),
                 "this machine"};
    g_autofree char *path = g_build_filename(proc, "self/cgroup", NULL);
    g_autofree char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3); // a number, controllers, and a path
        if (g_strv_length(fields) < 3 || (*fields[1] && !strstr(fields[1], "memory")))
            continue;
        uint64_t bytes = room_in_cgroups(cgroups, fields[2], *fields[1] ? &version_1 : &version_2);
        if (bytes < room.bytes)
            room = (Room){bytes, "ghc-spy's cgroup"};
    }
    room.bytes -= MIN(room.bytes, MARGIN_BYTES + room.bytes / MARGIN_SHARE);
    return room;
}

Room room_measure(void) {
    return room_measure_in("/proc", "/sys/fs/cgroup");
}

// Huge pages spare us most of the page faults, which would otherwise be half of the work.
bool big_array_grow(BigArray *array, size_t bytes, uint64_t *allowance) {
    size_t step = bytes < HUGE_PAGE_BYTES ? SMALL_STEP : HUGE_PAGE_BYTES;
    size_t capacity = (MAX(bytes, array->capacity + array->capacity / 4) + step - 1) / step * step;
    if (capacity - array->capacity > *allowance)
        return false;
    void *data = array->data ? mremap(array->data, array->capacity, capacity, MREMAP_MAYMOVE)
                             : mmap(NULL, capacity, PROT_READ | PROT_WRITE,
                                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED)
        return false;
    if (step == HUGE_PAGE_BYTES)
        madvise(data, capacity, MADV_HUGEPAGE);
    *allowance -= capacity - array->capacity;
    *array = (BigArray){data, capacity};
    return true;
}

void big_array_clear(BigArray *array, uint64_t *allowance) {
    if (array->data)
        munmap(array->data, array->capacity);
    *allowance += array->capacity;
    *array = (BigArray){0};
}
