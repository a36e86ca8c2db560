#include "base/spill.h"

#include "base/files.h"
#include "base/log.h"

#include <errno.h>
#include <unistd.h>

#define MOST_IN_MEMORY (2 * MIB)
#define CACHED_BLOCKS 256

typedef struct {
    uint64_t number; // plus one
    uint8_t bytes[SPILL_BLOCK_BYTES];
} Block;

struct Spill {
    int fd;
    bool has_failed;  // to write, so that the rest stays in memory
    uint64_t written; // whole blocks
    GString *tail;
    Block *cache; // NULL until something is written
};

Spill *spill_create(void) {
    Spill *spill = g_new(Spill, 1);
    *spill = (Spill){-1, .tail = g_string_new(NULL)};
    return spill;
}

void spill_destroy(Spill *spill) {
    if (!spill)
        return;
    fd_close(&spill->fd);
    g_string_free(spill->tail, true);
    g_free(spill->cache);
    g_free(spill);
}

uint64_t spill_size(const Spill *spill) {
    return spill->written + spill->tail->len;
}

void spill_append(Spill *spill, const void *bytes, size_t size) {
    g_string_append_len(spill->tail, bytes, (gssize)size);
    if (spill->tail->len < MOST_IN_MEMORY || spill->has_failed)
        return;
    if (!spill->cache) {
        spill->fd = temporary_file_open();
        spill->cache = g_new0(Block, CACHED_BLOCKS);
    }
    size_t whole = spill->tail->len - spill->tail->len % SPILL_BLOCK_BYTES;
    spill->has_failed = spill->fd < 0 || !write_all(spill->fd, spill->tail->str, whole);
    static bool has_told;
    if (spill->has_failed && !has_told)
        log_notice(
            "cannot write in %s (%s), so all stays in memory; set TMPDIR to a directory with room",
            g_get_tmp_dir(), g_strerror(errno));
    has_told |= spill->has_failed;
    if (spill->has_failed)
        return;
    g_string_erase(spill->tail, 0, (gssize)whole);
    spill->written += whole;
}

// The file is ours alone, so only a failing disk can refuse this. Its bytes may hold pointers, so
// there is no going on without them.
static void read_file(const Spill *spill, uint64_t offset, void *out, size_t size) {
    if (pread(spill->fd, out, size, (off_t)offset) == (ssize_t)size)
        return;
    log_notice("cannot read back a file in %s; set TMPDIR to another directory", g_get_tmp_dir());
    exit(EXIT_FAILURE);
}

static void read_written(Spill *spill, uint64_t offset, void *out, size_t size) {
    uint64_t number = offset / SPILL_BLOCK_BYTES;
    if (offset % SPILL_BLOCK_BYTES + size > SPILL_BLOCK_BYTES) {
        read_file(spill, offset, out, size);
        return;
    }
    Block *block = &spill->cache[number % CACHED_BLOCKS];
    if (block->number != number + 1)
        read_file(spill, number * SPILL_BLOCK_BYTES, block->bytes, SPILL_BLOCK_BYTES);
    block->number = number + 1;
    memcpy(out, block->bytes + offset % SPILL_BLOCK_BYTES, size);
}

void spill_read(Spill *spill, uint64_t offset, void *out, size_t size) {
    size_t in_file = MIN(size, spill->written - MIN(spill->written, offset));
    if (in_file > 0)
        read_written(spill, offset, out, in_file);
    if (in_file < size)
        memcpy((char *)out + in_file, spill->tail->str + (offset + in_file - spill->written),
               size - in_file);
}
