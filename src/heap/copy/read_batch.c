#include "heap/copy/read_batch.h"

#define BATCH_BYTES (4 * MIB) // so that the caller can soon see that its time is up

ReadBatch *read_batch_create(const ProcessSource *source) {
    ReadBatch *batch = g_new0(ReadBatch, 1);
    batch->source = source;
    return batch;
}

void read_batch_add(ReadBatch *batch, uint64_t address, void *out, size_t size) {
    struct iovec *local = &batch->local[MAX(batch->count, 1) - 1];
    struct iovec *remote = &batch->remote[MAX(batch->count, 1) - 1];
    if (batch->count > 0 && (uint8_t *)local->iov_base + local->iov_len == out &&
        (uintptr_t)remote->iov_base + remote->iov_len == address) {
        local->iov_len = remote->iov_len += size;
    } else {
        batch->local[batch->count] = (struct iovec){out, size};
        batch->remote[batch->count++] = (struct iovec){as_key(address), size};
    }
    batch->bytes += size;
    if (batch->count == BATCH_READS || batch->bytes >= BATCH_BYTES)
        read_batch_flush(batch);
}

// The kernel gives up at the first read that fails, so they are then made one by one, as a core's
// are.
void read_batch_flush(ReadBatch *batch) {
    const ProcessSource *source = batch->source;
    bool is_done = !source->core_path &&
                   process_vm_readv(source->process->pid, batch->local, batch->count, batch->remote,
                                    batch->count, 0) == (ssize_t)batch->bytes;
    for (size_t i = 0; !is_done && i < batch->count; i++) {
        const struct iovec *out = &batch->local[i];
        if (!memory_read(&source->memory, (uintptr_t)batch->remote[i].iov_base, out->iov_base,
                         out->iov_len)) {
            memset(out->iov_base, 0, out->iov_len);
            batch->has_failed = true;
        }
    }
    batch->count = 0;
    batch->bytes = 0;
}
