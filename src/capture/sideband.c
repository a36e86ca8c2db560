#include "capture/sideband.h"

#include "base/bytes.h"
#include "base/clock.h"
#include "capture/perf_events.h"
#include "process/procfs.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#define PAGE_BYTES ((size_t)getpagesize())
// Within the kernel's default allowance of locked memory for each CPU.
#define RING_BYTES (256 * KIB)

struct Sideband {
    GArray *events;
    GPtrArray *rings;
    GByteArray *record;
    int wakeup;
};

typedef struct {
    struct perf_event_header header;
    uint32_t pid;
    uint32_t tid;
    uint64_t address;
    uint64_t length;
    uint64_t offset;
    uint32_t major;
    uint32_t minor;
    uint64_t inode;
    uint64_t inode_generation;
    uint32_t protection;
    uint32_t flags;
    char path[];
} MappingRecord;

typedef struct {
    struct perf_event_header header;
    uint32_t pid;
    uint32_t tid;
    char name[];
} NameRecord;

typedef struct {
    struct perf_event_header header;
    uint32_t pid;
    uint32_t parent_pid;
    uint32_t tid;
} TaskRecord;

static void unmap_ring(void *ring) {
    munmap(ring, PAGE_BYTES + RING_BYTES);
}

Sideband *sideband_create(bool wakes, GError **error) {
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = PERF_SAMPLE_TIME,
        .sample_id_all = 1,
        .mmap = 1,
        .mmap2 = 1,
        .comm = 1,
        .comm_exec = 1,
        .task = 1,
        .watermark = wakes,
        .wakeup_watermark = wakes,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
    GArray *events = perf_events_open_per_cpu(&attributes);
    if (!events) {
        perf_event_failed("dummy", errno, error);
        return NULL;
    }
    Sideband *sideband = g_new(Sideband, 1);
    *sideband = (Sideband){events, g_ptr_array_new_with_free_func(unmap_ring), g_byte_array_new(),
                           epoll_create1(EPOLL_CLOEXEC)};
    for (guint i = 0; i < events->len; i++) {
        void *ring = mmap(NULL, PAGE_BYTES + RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED,
                          g_array_index(events, int, i), 0);
        if (ring == MAP_FAILED) {
            fail_as(error, ERROR_UNAVAILABLE, "cannot map a perf buffer: %s; raise 'ulimit -l'",
                    g_strerror(errno));
            sideband_destroy(sideband);
            return NULL;
        }
        g_ptr_array_add(sideband->rings, ring);
        epoll_ctl(sideband->wakeup, EPOLL_CTL_ADD, g_array_index(events, int, i),
                  &(struct epoll_event){EPOLLIN});
    }
    return sideband;
}

void sideband_destroy(Sideband *sideband) {
    if (!sideband)
        return;
    g_ptr_array_unref(sideband->rings);
    g_array_unref(sideband->events);
    g_byte_array_unref(sideband->record);
    fd_close(&sideband->wakeup);
    g_free(sideband);
}

int sideband_wakeup(const Sideband *sideband) {
    return sideband->wakeup;
}

static ProcessChange *change_create(ChangeKind kind, uint32_t pid, const char *text) {
    size_t size = strlen(text) + 1;
    ProcessChange *change = g_malloc0(sizeof *change + size);
    change->kind = kind;
    change->pid = (pid_t)pid;
    memcpy(change->text, text, size);
    return change;
}

static ProcessChange *parse_mapping(const MappingRecord *record) {
    ProcessChange *change = change_create(CHANGE_MAPPING, record->pid, record->path);
    change->mapping = (MappingReport){
        .start = record->address,
        .end = record->address + record->length,
        .offset = record->offset,
        .device = makedev(record->major, record->minor),
        .inode = record->inode,
        .path = change->text,
    };
    return change;
}

static ProcessChange *parse(const struct perf_event_header *header) {
    const NameRecord *name = (const NameRecord *)header;
    const TaskRecord *task = (const TaskRecord *)header;
    if (header->type == PERF_RECORD_MMAP2)
        return parse_mapping((const MappingRecord *)header);
    if (header->type == PERF_RECORD_COMM && header->misc & PERF_RECORD_MISC_COMM_EXEC)
        return change_create(CHANGE_EXEC, name->pid, name->name);
    if (header->type == PERF_RECORD_LOST)
        return change_create(CHANGE_LOST, 0, "");
    if ((header->type != PERF_RECORD_FORK && header->type != PERF_RECORD_EXIT) ||
        task->pid != task->tid)
        return NULL;
    ProcessChange *change =
        change_create(header->type == PERF_RECORD_FORK ? CHANGE_FORK : CHANGE_EXIT, task->pid, "");
    change->parent = (pid_t)task->parent_pid;
    return change;
}

static void drain_ring(Sideband *sideband, struct perf_event_mmap_page *ring, GPtrArray *changes) {
    const uint8_t *data = (const uint8_t *)ring + PAGE_BYTES;
    uint64_t head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
    for (uint64_t tail = ring->data_tail; tail < head; tail += sideband->record->len) {
        size_t start = tail % RING_BYTES;
        size_t size = ((const struct perf_event_header *)(data + start))->size;
        size_t before_wrap = MIN(size, RING_BYTES - start);
        g_byte_array_set_size(sideband->record, 0);
        append_bytes(sideband->record, data + start, before_wrap);
        append_bytes(sideband->record, data, size - before_wrap);
        ProcessChange *change = parse((const struct perf_event_header *)sideband->record->data);
        if (!change)
            continue;
        change->time = load_u64(sideband->record->data + size - sizeof change->time) +
                       (uint64_t)kernel_clock_offset();
        change->mapping.time = change->time;
        g_ptr_array_add(changes, change);
    }
    __atomic_store_n(&ring->data_tail, head, __ATOMIC_RELEASE);
}

void sideband_drain(Sideband *sideband, GPtrArray *changes) {
    FOR_EACH (struct perf_event_mmap_page *, ring, sideband->rings)
        drain_ring(sideband, ring, changes);
}
