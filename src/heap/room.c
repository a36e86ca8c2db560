#include "heap/room.h"

#include "process/cgroup.h"

#include <sys/mman.h>

#define MARGIN_BYTES (16 * MIB)
#define MARGIN_SHARE 8
#define SMALL_STEP (64 * KIB)

static uint64_t room_in_cgroup(const CgroupLevel *level) {
    MemoryUse use = cgroup_memory_use(level);
    return use.limit - MIN(use.limit, use.used);
}

Room room_measure_in(const char *proc, const char *cgroups) {
    Room room = {KIB * read_number(proc, "meminfo", "MemAvailable:", UINT64_MAX / KIB),
                 "this machine"};
    g_autofree char *path = g_build_filename(proc, "self/cgroup", NULL);
    g_autofree char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    g_autoptr(GArray) levels = cgroup_levels(text, cgroups, "memory");
    FOR_EACH_ELEMENT (const CgroupLevel, level, levels) {
        uint64_t bytes = room_in_cgroup(level);
        if (bytes < room.bytes)
            room = (Room){bytes, "ghc-spy's cgroup"};
    }
    room.bytes -= MIN(room.bytes, MARGIN_BYTES + room.bytes / MARGIN_SHARE);
    return room;
}

Room room_measure(void) {
    return room_measure_in("/proc", CGROUP_ROOT);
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
