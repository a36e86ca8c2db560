#include "capture/perf_events.h"

#include "process/procfs.h"

#include <bpf/libbpf.h>
#include <errno.h>

#define PARANOIA_SETTING "/proc/sys/kernel/perf_event_paranoid"

GArray *descriptors_create(void) {
    GArray *descriptors = g_array_new(false, false, sizeof(int));
    g_array_set_clear_func(descriptors, (GDestroyNotify)fd_close);
    return descriptors;
}

GArray *perf_events_open_per_cpu(struct perf_event_attr *attributes) {
    g_autoptr(GArray) descriptors = descriptors_create();
    for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++) {
        int fd = perf_event_open(attributes, -1, cpu);
        if (fd >= 0)
            g_array_append_val(descriptors, fd);
        else if (errno != ENODEV) // the CPU is offline
            return NULL;
    }
    return descriptors->len > 0 ? g_steal_pointer(&descriptors) : NULL;
}

bool sampling_not_permitted(GError **error) {
    // Debian's kernels add a level at which CAP_PERFMON is not enough.
    bool is_strict = system_setting(PARANOIA_SETTING, 2) > 2;
    return fail_as(error, ERROR_UNAVAILABLE,
                   "no permission to sample with BPF; run ghc-spy with sudo, or with CAP_BPF and "
                   "CAP_PERFMON%s",
                   is_strict ? " after 'sysctl kernel.perf_event_paranoid=2'" : "");
}

bool perf_event_failed(const char *name, int code, GError **error) {
    switch (code) {
    case EACCES:
    case EPERM:
        return sampling_not_permitted(error);
    case ENOSYS:
        return fail_as(error, ERROR_UNAVAILABLE,
                       "this kernel has no perf events; use one with CONFIG_PERF_EVENTS");
    case ENOENT:
    case ENODEV:
    case EOPNOTSUPP:
        // Every kernel that has perf events has this one. gVisor answers so for all.
        if (strcmp(name, "dummy") == 0)
            return perf_event_failed(name, ENOSYS, error);
        return fail(error,
                    "this machine cannot count '%s' (virtual machines often have no hardware "
                    "counters); use -e cpu",
                    name);
    case EMFILE:
        return fail(error, "too many open files for one event per CPU; raise 'ulimit -n'");
    default:
        return fail(error, "the kernel refused the event '%s': %s; try -e cpu, or a lower -F", name,
                    g_strerror(code));
    }
}
