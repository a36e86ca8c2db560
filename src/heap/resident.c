#include "heap/resident.h"

#include "heap/copy/block_map.h"
#include "process/procfs.h"

#include <fcntl.h>
#include <unistd.h>

#define PAGE_IS_PRESENT (UINT64_C(1) << 63)
#define PAGE_IS_UNSHARED (UINT64_C(1) << 56)

typedef struct {
    uint64_t nursery;
    uint64_t used; // the nursery apart
    uint64_t free;
} ResidentBlocks;

// /proc/PID/pagemap has a word for each page. Unlike smaps, it does not hold up the process's own
// calls of mmap for as long as it takes to go through the whole heap.
static bool count_resident_blocks(const HeapCopy *copy, int directory, uint64_t bits,
                                  ResidentBlocks *out) {
    *out = (ResidentBlocks){0};
    auto_fd pagemap = openat(directory, "pagemap", O_RDONLY | O_CLOEXEC);
    uint64_t page_bytes = (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t pages[MEGABLOCK_BLOCKS];
    ssize_t size = (ssize_t)(MEGABLOCK_BYTES / page_bytes * WORD);
    for (size_t i = 0; i < block_map_count(copy); i++) {
        off_t at = (off_t)((copy->base + i * BLOCK_BYTES) / page_bytes * WORD);
        if (i % MEGABLOCK_BLOCKS == 0 && pread(pagemap, pages, (size_t)size, at) != size)
            return false;
        if ((pages[i % MEGABLOCK_BLOCKS * BLOCK_BYTES / page_bytes] & bits) == bits)
            *(copy->blocks[i] & BLOCK_NURSERY ? &out->nursery
              : copy->blocks[i] & BLOCK_USED  ? &out->used
                                              : &out->free) += BLOCK_BYTES;
    }
    return true;
}

static uint64_t status_bytes(int directory, const char *key) {
    g_autofree char *value = procfs_field(directory, "status", key);
    return value ? g_ascii_strtoull(value, NULL, 10) * KIB : 0;
}

static uint64_t less(uint64_t whole, uint64_t part) {
    return whole - MIN(whole, part);
}

MemoryParts memory_parts_measure(const HeapCopy *copy) {
    const ProcessSource *source = copy->target->source;
    auto_fd directory = source->core_path ? -1 : procfs_open(source->process->pid);
    ResidentBlocks blocks = {0};
    uint64_t anonymous = directory < 0 ? 0 : status_bytes(directory, "RssAnon");
    MemoryParts parts = {anonymous > 0 &&
                         count_resident_blocks(copy, directory, PAGE_IS_PRESENT, &blocks)};
    // Where memory was read and never written, as in the non-moving collector's segments, the
    // kernel's shared page of zeros is present, and takes no room.
    if (parts.is_measured && blocks.nursery + blocks.used + blocks.free > anonymous)
        parts.is_measured =
            count_resident_blocks(copy, directory, PAGE_IS_PRESENT | PAGE_IS_UNSHARED, &blocks);
    if (parts.is_measured) {
        parts.free = blocks.free;
        parts.foreign = less(anonymous, blocks.nursery + blocks.used + blocks.free);
        parts.files = status_bytes(directory, "RssFile") + status_bytes(directory, "RssShmem");
        parts.resident = anonymous + parts.files;
    } else {
        BlockTotals totals = block_map_totals(copy);
        blocks = (ResidentBlocks){totals.nursery_bytes, totals.used_bytes - totals.nursery_bytes};
    }
    parts.nursery = blocks.nursery;
    parts.garbage = blocks.used;
    return parts;
}

void memory_parts_take_out_live(MemoryParts *parts, const LiveTotals *live) {
    parts->nursery = less(parts->nursery, live->live_in_nursery);
    parts->pinned_waste = less(live->pinned_blocks, live->pinned_live);
    parts->garbage = less(parts->garbage, live->live - live->live_in_nursery + parts->pinned_waste);
}
