#include "capture/watchpoints.h"

#include "arch/native.h"
#include "base/clock.h"
#include "capture/perf_events.h"
#include "process/procfs.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define PARKING_ADDRESS 4096
#define TIMED_TRAPS 8
// What the BPF program adds to a trap.
#define SNAPSHOT_COST (4 * MICROSECOND)

struct Watchpoints {
    GArray *events[WATCHPOINT_COUNT];
    uint64_t addresses[WATCHPOINT_COUNT];
};

static struct perf_event_attr attributes_for(uint64_t address) {
    return (struct perf_event_attr){
        .type = PERF_TYPE_BREAKPOINT,
        .size = sizeof(struct perf_event_attr),
        .sample_period = 1,
        .disabled = address == 0,
        .inherit = 1,
        .inherit_thread = 1,
        .remove_on_exec = 1,
        .exclude_kernel = 1,
        .bp_type = HW_BREAKPOINT_W,
        .bp_addr = address ? address : PARKING_ADDRESS,
        .bp_len = HW_BREAKPOINT_LEN_8,
    };
}

static bool watch_thread(Watchpoints *watchpoints, pid_t thread, int program, GError **error) {
    for (size_t i = 0; i < WATCHPOINT_COUNT; i++) {
        struct perf_event_attr attributes = attributes_for(0);
        int fd = perf_event_open(&attributes, thread, -1);
        if (fd >= 0)
            g_array_append_val(watchpoints->events[i], fd);
        if (fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_BPF, program) == 0)
            continue;
        // The thread has exited, or is so new that it inherited watchpoints from one before it.
        if (errno == ESRCH ||
            (errno == ENOSPC && watchpoints->events[WATCHPOINT_COUNT - 1]->len > 0))
            return true;
        if (errno == ENOSPC)
            return fail(
                error,
                "the CPU's watchpoints are in use; stop the debugger or profiler that holds them");
        return perf_event_failed("alloc", errno, error);
    }
    return true;
}

Watchpoints *watchpoints_create(pid_t pid, int program, GError **error) {
    if (!watchpoints_are_safe(error))
        return NULL;
    Watchpoints *watchpoints = g_new0(Watchpoints, 1);
    for (size_t i = 0; i < WATCHPOINT_COUNT; i++)
        watchpoints->events[i] = descriptors_create();
    auto_fd directory = procfs_open(pid);
    g_autoptr(GArray) threads = procfs_list_threads(directory);
    for (guint i = 0; i < threads->len; i++) {
        if (!watch_thread(watchpoints, g_array_index(threads, ProcEntry, i).id, program, error)) {
            watchpoints_destroy(watchpoints);
            return NULL;
        }
    }
    return watchpoints;
}

void watchpoints_destroy(Watchpoints *watchpoints) {
    for (size_t i = 0; watchpoints && i < WATCHPOINT_COUNT; i++)
        g_array_unref(watchpoints->events[i]);
    g_free(watchpoints);
}

void watchpoints_set(Watchpoints *watchpoints, size_t index, uint64_t address) {
    if (watchpoints->addresses[index] == address)
        return;
    watchpoints->addresses[index] = address;
    struct perf_event_attr attributes = attributes_for(address);
    const GArray *events = watchpoints->events[index];
    for (guint i = 0; i < events->len; i++)
        ioctl(g_array_index(events, int, i), PERF_EVENT_IOC_MODIFY_ATTRIBUTES, &attributes);
}

uint64_t watchpoints_hits(const Watchpoints *watchpoints, size_t index) {
    uint64_t hits = 0;
    FOR_EACH_ELEMENT (const int, event, watchpoints->events[index]) {
        uint64_t own;
        hits += read(*event, &own, sizeof own) == sizeof own ? own : 0;
    }
    return hits;
}

uint64_t watchpoints_measure_hit_cost(void) {
    volatile uint64_t word = 0;
    struct perf_event_attr attributes = attributes_for((uintptr_t)&word);
    auto_fd event = perf_event_open(&attributes, 0, -1);
    uint64_t shortest = UINT64_MAX;
    for (int i = 0; event >= 0 && i < TIMED_TRAPS; i++) {
        word = clock_now();
        uint64_t cost = clock_now() - word;
        shortest = MIN(shortest, cost);
    }
    return SNAPSHOT_COST + (event >= 0 ? shortest : 0);
}
