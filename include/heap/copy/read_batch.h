// Many reads of a process in one system call. A pause is mostly small reads, each of which would
// otherwise cost more to start than to do.
#pragma once

#include "process/process_source.h"

#include <sys/uio.h>

#define BATCH_READS 512

typedef struct {
    const ProcessSource *source;
    size_t count;
    size_t bytes;
    bool has_failed; // a read that fails leaves zeros
    struct iovec local[BATCH_READS];
    struct iovec remote[BATCH_READS];
} ReadBatch;

// To be released with g_free.
ReadBatch *read_batch_create(const ProcessSource *source);
// `out` is filled by the next flush, or sooner.
void read_batch_add(ReadBatch *batch, uint64_t address, void *out, size_t size);
void read_batch_flush(ReadBatch *batch);
