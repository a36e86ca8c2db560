#include "heap/resident.h"

#include "heap/copy/block_map.h"
#include "process/procfs.h"

#include <fcntl.h>
#include <linux/kernel-page-flags.h>
#include <unistd.h>

#define PAGE_IS_PRESENT (UINT64_C(1) << 63)
#define PAGE_IS_UNSHARED (UINT64_C(1) << 56)
#define PAGE_FRAME_BITS ((UINT64_C(1) << 55) - 1)

typedef struct {
    uint64_t nursery;
    uint64_t used; // the nursery apart
    uint64_t free;
    uint64_t given_back; // a part of `free`
} ResidentBlocks;

static uint64_t flags_of_frame(int page_flags, uint64_t frame) {
    uint64_t flags;
    return pread(page_flags, &flags, WORD, (off_t)(frame * WORD)) == WORD ? flags : 0;
}

// MADV_FREE leaves an anonymous page that the kernel need not swap out. A huge page has that flag
// in its first part.
static bool is_given_back(int page_flags, uint64_t page, uint64_t page_bytes) {
    uint64_t frame = page & PAGE_IS_PRESENT ? page & PAGE_FRAME_BITS : 0;
    uint64_t flags = frame ? flags_of_frame(page_flags, frame) : 0;
    if (flags >> KPF_COMPOUND_TAIL & 1)
        flags = flags_of_frame(page_flags, frame - frame % (HUGE_PAGE_BYTES / page_bytes));
    return flags >> KPF_ANON & 1 && !(flags >> KPF_COMPOUND_TAIL & 1) &&
           !(flags >> KPF_SWAPBACKED & 1);
}

// /proc/PID/pagemap has a word for each page. Unlike smaps, it does not hold up the process's own
// calls of mmap for as long as it takes to go through the whole heap.
static bool count_resident_blocks(const HeapCopy *copy, int directory, uint64_t bits,
                                  ResidentBlocks *out) {
    *out = (ResidentBlocks){0};
    auto_fd pagemap = openat(directory, "pagemap", O_RDONLY | O_CLOEXEC);
    uint64_t page_bytes = (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t pages[MEGABLOCK_BLOCKS];
    ssize_t size = (ssize_t)(MEGABLOCK_BYTES / page_bytes * WORD);
    auto_fd page_flags = open("/proc/kpageflags", O_RDONLY | O_CLOEXEC);
    for (size_t first = 0; first < block_map_count(copy); first += MEGABLOCK_BLOCKS) {
        off_t at = (off_t)((copy->base + first * BLOCK_BYTES) / page_bytes * WORD);
        if (pread(pagemap, pages, (size_t)size, at) != size)
            return false;
        ResidentBlocks before = *out;
        for (size_t i = 0; i < MEGABLOCK_BLOCKS; i++) {
            uint8_t block = copy->blocks[first + i];
            if ((pages[i * BLOCK_BYTES / page_bytes] & bits) == bits)
                *(block & BLOCK_NURSERY ? &out->nursery
                  : block & BLOCK_USED  ? &out->used
                                        : &out->free) += BLOCK_BYTES;
        }
        // The runtime gives back whole megablocks, so one page can speak for each.
        if (out->used + out->nursery == before.used + before.nursery &&
            is_given_back(page_flags, pages[size / WORD / 2], page_bytes))
            out->given_back += out->free - before.free;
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
        parts.free = blocks.free - blocks.given_back;
        parts.given_back = blocks.given_back;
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
