#include "capture/bpf_sampler.h"

#include "base/clock.h"
#include "capture/hints.h"
#include "capture/perf_events.h"
#include "capture/process_table.h"
#include "capture/syscall_tracer.h"
#include "capture/traffic_batches.h"
#include "capture/uprobes.h"
#include "process/cgroup.h"
#include "process/procfs.h"

#include "capture/saved_chunks.h"
#include "capture_state.h"
#include "runtime_facts.h"
#include "sampler.skel.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <math.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define POLL_INTERVAL_MS 25
#define RESTING_INTERVAL_MS 200
#define EAGER_INTERVAL_MS 2
// With more than this waiting to be unwound, stacks are cut. The queue has room for that, and for
// all the whole stacks that the ring may then hold.
#define BEHIND_BYTES (16 * MIB)
#define TYPICAL_SNAPSHOT_BYTES (32 * KIB)
#define BUFFERED_SECONDS 0.1
#define MIN_RING_BYTES (4 * MIB)
#define MAX_RING_BYTES (64 * MIB)
// Besides room for two of the deepest stacks.
#define SAVED_CHUNK_BYTES (8 * MIB)
#define KERNEL_TYPES "/sys/kernel/btf/vmlinux"

typedef struct {
    Backend backend;
    struct sampler_bpf *program;
    struct bpf_link *exec_link;
    struct ring_buffer *ring;
    size_t ring_bytes;
    size_t queued_bytes; // when this poll began
    size_t bytes_this_poll;
    GArray *events; // the descriptors of every timer and counter, on every CPU
    GArray *links;  // and of the links from those to the program

    SavedChunks *saved_chunks;
    ProcessTable *processes;
    int sideband_wakeup;
    bool may_rest;
    uint64_t idle_at[2];  // when each of the program's `taking` counters was last seen at zero
    GPtrArray *snapshots; // waiting for any earlier records of other CPUs
    TrafficBatches *traffic;
} BpfSampler;

static int print_if_debugging(enum libbpf_print_level level, const char *format, va_list arguments)
    G_GNUC_PRINTF(2, 0);
static int print_if_debugging(enum libbpf_print_level level, const char *format,
                              va_list arguments) {
    return level == LIBBPF_WARN && g_getenv("GHC_SPY_DEBUG") ? vfprintf(stderr, format, arguments)
                                                             : 0;
}

static bool load_failed(int code, GError **error) {
    if (code == EPERM)
        return sampling_not_permitted(error);
    if (code == ENOSYS)
        return fail_as(error, ERROR_UNAVAILABLE,
                       "this kernel has no BPF; use one with CONFIG_BPF_SYSCALL");
    if (access(KERNEL_TYPES, R_OK) != 0)
        return fail_as(error, ERROR_UNAVAILABLE,
                       "the kernel's type information (BTF) is missing from " KERNEL_TYPES
                       "; mount /sys, or use a kernel with CONFIG_DEBUG_INFO_BTF");
    if (libbpf_probe_bpf_prog_type(BPF_PROG_TYPE_PERF_EVENT, NULL) != 1)
        return fail_as(error, ERROR_UNAVAILABLE,
                       "this kernel cannot run BPF on perf events; use one with CONFIG_BPF_EVENTS");
    if (libbpf_probe_bpf_helper(BPF_PROG_TYPE_PERF_EVENT, BPF_FUNC_loop, NULL) != 1)
        return fail_as(error, ERROR_UNAVAILABLE,
                       "this kernel lacks bpf_loop; use Linux 6.1 or later");
    if (code == ENOMEM)
        return fail(error, "the kernel has no room for the sampling buffers; lower --max-stack");
    return fail_as(error, ERROR_UNAVAILABLE,
                   "the kernel refused the BPF program: %s; GHC_SPY_DEBUG=1 shows why",
                   g_strerror(code));
}

static size_t choose_ring_bytes(const SamplerOptions *options) {
    double frequency = 0;
    for (uint32_t i = 0; i < options->trigger_count; i++)
        frequency += options->triggers[i].frequency;
    double wanted = frequency * (double)sysconf(_SC_NPROCESSORS_ONLN) *
                    (double)TYPICAL_SNAPSHOT_BYTES * BUFFERED_SECONDS;
    size_t bytes = MIN_RING_BYTES;
    while (bytes < 4 * options->capture.max_stack ||
           (bytes < MAX_RING_BYTES && (double)bytes < wanted))
        bytes *= 2;
    return bytes;
}

// Not all possible CPUs: a virtual machine may declare hundreds that it will never have.
static uint32_t count_cpu_slots(void) {
    g_autofree char *online = NULL;
    if (!g_file_get_contents("/sys/devices/system/cpu/online", &online, NULL, NULL))
        return (uint32_t)libbpf_num_possible_cpus();
    g_auto(GStrv) numbers = g_strsplit_set(online, ",-", -1);
    guint count = g_strv_length(numbers);
    return count > 0 ? (uint32_t)g_ascii_strtoull(numbers[count - 1], NULL, 10) + 1 : 1;
}

static bool load_program(BpfSampler *sampler, const SamplerOptions *options, GError **error) {
    struct stat namespace;
    if (stat("/proc/self/ns/pid", &namespace) != 0)
        return fail(error, "/proc does not show our processes; run 'mount -t proc proc /proc'");
    libbpf_set_print(print_if_debugging);
    // The program asks whether the kernel has certain types. For one that it lacks, libbpf would
    // search the kernel's modules too, which needs CAP_SYS_ADMIN. Naming the file prevents that.
    struct bpf_object_open_opts opening = {.sz = sizeof opening, .btf_custom_path = KERNEL_TYPES};
    struct sampler_bpf *program = sampler->program = sampler_bpf__open_opts(&opening);
    if (!program)
        return load_failed(errno, error);

    bool follows = !target_is_everything(&options->target);
    const Trigger *watchpoint = trigger_find(options, TRIGGER_WATCHPOINT);
    sampler->ring_bytes = choose_ring_bytes(options);
    program->rodata->max_stack = options->capture.max_stack;
    program->rodata->checks_sharing = g_getenv("GHC_SPY_CHECK_STACKS") != NULL;
    program->rodata->wakeup_bytes = sampler->ring_bytes / 4;
    program->rodata->watchpoint_trigger =
        (uint16_t)(watchpoint ? watchpoint - options->triggers : 0);
    program->rodata->pid_namespace = (uint32_t) namespace.st_ino;
    program->rodata->counts_held_up = options->counts_held_up;
    program->rodata->infers_callers = !options->capture.no_inferred;
    program->rodata->only_followed = follows;
    program->rodata->follows_children = !options->target.no_children;
    program->rodata->only_cgroup = options->target.kind == TARGET_CGROUP;
    bpf_map__set_max_entries(program->maps.snapshots, (uint32_t)sampler->ring_bytes);
    bpf_map__set_max_entries(program->maps.states, count_cpu_slots());
    bpf_map__set_value_size(
        program->maps.states,
        (uint32_t)(sizeof(CaptureState) + CAPTURE_DATA_BYTES(options->capture.max_stack)));
    bpf_program__set_autoload(program->progs.on_sample, trigger_find(options, TRIGGER_TIMER) ||
                                                            trigger_find(options, TRIGGER_COUNTER));
    bpf_program__set_autoload(program->progs.on_watchpoint, watchpoint);
    bpf_program__set_autoload(program->progs.on_fork, follows);
    bpf_program__set_autoload(program->progs.on_exec, follows);
    bpf_map__set_max_entries(program->maps.runtime_facts, follows ? MAX_NOTED_PROCESSES : 1);
    bpf_map__set_max_entries(program->maps.exec_times, follows ? MAX_NOTED_PROCESSES : 1);
    bpf_program__set_autoload(program->progs.on_exit, follows);
    bpf_program__set_autoload(program->progs.on_group_exit, follows);
    bpf_probes_configure(program, options);
    syscall_tracer_configure(program, options);
    return (sampler_bpf__load(program) == 0 && sampler_bpf__attach(program) == 0) ||
           load_failed(errno, error);
}

// Where the kernel has no kprobes either, a run's totals lack its last moments.
static void catch_ends_early(BpfSampler *sampler) {
    struct sampler_bpf *program = sampler->program;
    struct bpf_test_run_opts test = {.sz = sizeof test};
    if (bpf_prog_test_run_opts(bpf_program__fd(program->progs.exit_tracepoint_has_memory), &test) !=
            0 ||
        !test.retval)
        program->links.on_group_exit =
            bpf_program__attach_kprobe(program->progs.on_group_exit, false, "do_group_exit");
    sampler->exec_link =
        bpf_program__attach_raw_tracepoint(program->progs.on_exit, "sched_prepare_exec");
    if (!sampler->exec_link)
        sampler->exec_link =
            bpf_program__attach_kprobe(program->progs.on_group_exit, false, "begin_new_exec");
}

static bool select_cgroup(BpfSampler *sampler, const char *path, GError **error) {
    g_autofree char *under_root = g_build_filename(CGROUP_ROOT, path, NULL);
    // Where both versions are mounted, version 2 has a directory of its own.
    g_autofree char *under_hybrid_root = g_build_filename(CGROUP_ROOT, "unified", path, NULL);
    const char *candidates[] = {path, under_root, under_hybrid_root};
    for (size_t i = 0; i < G_N_ELEMENTS(candidates); i++) {
        auto_fd directory = open(candidates[i], O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        struct statfs filesystem;
        uint32_t slot = 0;
        if (directory >= 0 && fstatfs(directory, &filesystem) == 0 &&
            filesystem.f_type == CGROUP2_SUPER_MAGIC &&
            bpf_map_update_elem(bpf_map__fd(sampler->program->maps.cgroup), &slot, &directory,
                                BPF_ANY) == 0)
            return true;
    }
    return fail(error,
                "%s is not a cgroup v2 directory; give the path after '0::' in /proc/PID/cgroup",
                path);
}

static bool follow(void *context, pid_t pid, bool waits_for_exec) {
    const BpfSampler *sampler = context;
    uint32_t when = waits_for_exec ? FOLLOW_AFTER_EXEC : FOLLOW_NOW;
    return bpf_map_update_elem(bpf_map__fd(sampler->program->maps.followed), &pid, &when,
                               BPF_ANY) == 0;
}

static bool select_target(BpfSampler *sampler, const Target *target, GError **error) {
    if (target->kind == TARGET_CGROUP)
        return select_cgroup(sampler, target->cgroup, error);
    return process_table_add_target(sampler->processes, target, follow, sampler) ||
           fail(error, "cannot follow so many processes; use -a or --cgroup");
}

static bool open_trigger(BpfSampler *sampler, const Trigger *trigger, uint32_t index,
                         GError **error) {
    bool is_timer = trigger->kind == TRIGGER_TIMER;
    struct perf_event_attr attributes = {
        .type = is_timer ? PERF_TYPE_SOFTWARE : trigger->perf_type,
        .config = is_timer ? PERF_COUNT_SW_CPU_CLOCK : trigger->perf_config,
        .sample_period = trigger->period,
        .disabled = 1,
        .exclude_idle = is_timer,
    };
    if (attributes.sample_period == 0) {
        attributes.freq = 1;
        attributes.sample_freq = (uint64_t)ceil(trigger->frequency);
    }
    g_autoptr(GArray) events = perf_events_open_per_cpu(&attributes);
    if (!events)
        return perf_event_failed(trigger->name, errno, error);
    struct bpf_link_create_opts options = {.sz = sizeof options, .perf_event.bpf_cookie = index};
    for (guint i = 0; i < events->len; i++) {
        int event = fd_steal(&g_array_index(events, int, i));
        int link = bpf_link_create(bpf_program__fd(sampler->program->progs.on_sample), event,
                                   BPF_PERF_EVENT, &options);
        g_array_append_val(sampler->events, event);
        if (link < 0)
            return load_failed(-link, error);
        g_array_append_val(sampler->links, link);
    }
    return true;
}

static bool open_events(BpfSampler *sampler, const SamplerOptions *options, GError **error) {
    for (uint32_t i = 0; i < options->trigger_count; i++) {
        const Trigger *trigger = &options->triggers[i];
        if ((trigger->kind == TRIGGER_TIMER || trigger->kind == TRIGGER_COUNTER) &&
            !open_trigger(sampler, trigger, i, error))
            return false;
    }
    return true;
}

// Stops early if the kernel produces as fast as we consume, so that what we hold stays bounded.
static int keep_snapshot(void *context, void *data, size_t size) {
    BpfSampler *sampler = context;
    if (((const TrafficRecord *)data)->kind == SNAPSHOT_TRAFFIC) {
        traffic_batches_add(sampler->traffic, data);
    } else {
        Snapshot *snapshot = g_memdup2(data, size);
        snapshot->time += (uint64_t)kernel_clock_offset();
        if (snapshot->trigger == sampler->program->rodata->waits_trigger &&
            snapshot->kind == SNAPSHOT_SAMPLE)
            traffic_batches_interpose(sampler->traffic, snapshot);
        g_ptr_array_add(sampler->snapshots, snapshot);
    }
    sampler->bytes_this_poll += size;
    if (sampler->queued_bytes + sampler->bytes_this_poll > BEHIND_BYTES)
        sampler->program->bss->reader_is_behind = true;
    return sampler->bytes_this_poll > sampler->ring_bytes ? -EAGAIN : 0;
}

static int compare_times(const void *a, const void *b) {
    return COMPARE((*(Snapshot *const *)a)->time, (*(Snapshot *const *)b)->time);
}

// A brief process's files must be opened soon. On a machine where nothing starts, that leaves no
// reason to look often, so the first report of a change wakes us instead.
static void wait_for_work(const BpfSampler *sampler, int interval) {
    bool rests = sampler->may_rest && process_table_is_quiet(sampler->processes);
    // Not poll() on the ring, which is ready whenever it holds anything; epoll waits for a wakeup.
    struct pollfd wakeups[] = {{ring_buffer__epoll_fd(sampler->ring), POLLIN},
                               {sampler->sideband_wakeup, POLLIN}};
    poll(wakeups, rests ? 2 : 1, rests ? RESTING_INTERVAL_MS : interval);
}

// A snapshot is counted from before it gets its time until it is in the ring. So once both counters
// have been zero since some moment, all from before that moment are there. New snapshots are sent
// to the counter that was zero last, so the other gets there however busy the CPUs are.
static uint64_t sent_until(BpfSampler *sampler) {
    uint64_t now = clock_now();
    for (size_t i = 0; i < 2; i++) {
        if (__atomic_load_n(&sampler->program->bss->taking[i], __ATOMIC_SEQ_CST) == 0)
            sampler->idle_at[i] = now;
    }
    sampler->program->bss->taking_counter = sampler->idle_at[1] > sampler->idle_at[0];
    return MIN(sampler->idle_at[0], sampler->idle_at[1]);
}

static uint64_t poll_snapshots(Backend *backend, CaptureQueue *queue, PollMode mode) {
    BpfSampler *sampler = (BpfSampler *)backend;
    bool is_last = mode == POLL_LAST;
    if (!is_last)
        wait_for_work(sampler, mode == POLL_EAGER ? EAGER_INTERVAL_MS : POLL_INTERVAL_MS);
    uint64_t settled = is_last ? UINT64_MAX : sent_until(sampler);
    sampler->bytes_this_poll = 0;
    sampler->queued_bytes = capture_queue_bytes(queue);
    sampler->program->bss->reader_is_behind = sampler->queued_bytes > BEHIND_BYTES;
    ring_buffer__consume(sampler->ring);
    traffic_batches_flush(sampler->traffic);
    process_table_fetch(sampler->processes);

    g_ptr_array_sort(sampler->snapshots, compare_times);
    guint done = 0;
    for (; done < sampler->snapshots->len; done++) {
        Snapshot *snapshot = sampler->snapshots->pdata[done];
        if (snapshot->time > settled)
            break;
        sampler->snapshots->pdata[done] = NULL;
        if (!saved_chunks_link(sampler->saved_chunks, snapshot))
            __atomic_fetch_add(&sampler->program->bss->cut_under_pressure, 1, __ATOMIC_RELAXED);
        capture_queue_push(queue, process_table_capture(sampler->processes, snapshot));
    }
    g_ptr_array_remove_range(sampler->snapshots, 0, done);
    if (!is_last) {
        process_table_advance(sampler->processes, settled);
        process_table_announce(sampler->processes, queue);
    }
    return settled;
}

static void set_enabled(Backend *backend, bool enabled) {
    BpfSampler *sampler = (BpfSampler *)backend;
    const GArray *events = sampler->events;
    for (guint i = 0; i < events->len; i++)
        ioctl(g_array_index(events, int, i),
              enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

static void note_runtime(Backend *backend, pid_t pid, const RuntimeFacts *facts) {
    bpf_map_update_elem(bpf_map__fd(((BpfSampler *)backend)->program->maps.runtime_facts), &pid,
                        facts, BPF_ANY);
}

static uint64_t count_lost(const Backend *backend, uint32_t trigger) {
    return __atomic_load_n(&((const BpfSampler *)backend)->program->bss->lost[trigger],
                           __ATOMIC_RELAXED);
}

static void destroy(Backend *backend) {
    BpfSampler *sampler = (BpfSampler *)backend;
    g_array_unref(sampler->links);
    g_array_unref(sampler->events);

    ring_buffer__free(sampler->ring);
    bpf_link__destroy(sampler->exec_link);
    hints_mirror_to(NULL);
    sampler_bpf__destroy(sampler->program);
    process_table_destroy(sampler->processes);
    saved_chunks_destroy(sampler->saved_chunks);
    traffic_batches_destroy(sampler->traffic);
    g_ptr_array_unref(sampler->snapshots);
    g_free(sampler);
}

static bool start(BpfSampler *sampler, const SamplerOptions *options, GError **error) {
    sampler->may_rest = target_is_everything(&options->target);
    Sideband *sideband = sideband_create(sampler->may_rest, error);
    if (!sideband)
        return false;
    sampler->sideband_wakeup = sideband_wakeup(sideband);
    sampler->processes = process_table_create(sideband, target_is_everything(&options->target));
    if (!load_program(sampler, options, error) || !open_events(sampler, options, error) ||
        !select_target(sampler, &options->target, error))
        return false;
    hints_mirror_to(sampler->program->bss->capture_hints);
    if (!sampler->may_rest)
        catch_ends_early(sampler);
    sampler->ring = ring_buffer__new(bpf_map__fd(sampler->program->maps.snapshots), keep_snapshot,
                                     sampler, NULL);
    return sampler->ring || load_failed(errno, error);
}

static void forget_chunk(void *sampler, const ChunkKey *key) {
    bpf_map_delete_elem(bpf_map__fd(((BpfSampler *)sampler)->program->maps.sent_chunks), key);
}

Backend *bpf_sampler_create(const SamplerOptions *options, GError **error) {
    BpfSampler *sampler = g_new0(BpfSampler, 1);
    sampler->backend =
        (Backend){"bpf", poll_snapshots, set_enabled, count_lost, note_runtime, destroy};

    sampler->saved_chunks = saved_chunks_create(SAVED_CHUNK_BYTES + 2 * options->capture.max_stack,
                                                forget_chunk, sampler);
    sampler->events = descriptors_create();
    sampler->links = descriptors_create();
    sampler->snapshots = g_ptr_array_new_with_free_func(g_free);
    sampler->traffic = traffic_batches_create(sampler->snapshots);
    if (start(sampler, options, error))
        return &sampler->backend;
    destroy(&sampler->backend);
    return NULL;
}

int bpf_sampler_watchpoint_program(const Backend *backend) {
    return bpf_program__fd(((const BpfSampler *)backend)->program->progs.on_watchpoint);
}

uint64_t bpf_sampler_cut_under_pressure(const Backend *backend) {
    return bpf_sampler_program(backend)->bss->cut_under_pressure;
}

uint64_t bpf_sampler_latest_exec(const Backend *backend, pid_t pid) {
    uint64_t time;
    int map = bpf_map__fd(bpf_sampler_program(backend)->maps.exec_times);
    return bpf_map_lookup_elem(map, &pid, &time) == 0 ? time + (uint64_t)kernel_clock_offset() : 0;
}

struct sampler_bpf *bpf_sampler_program(const Backend *backend) {
    return ((const BpfSampler *)backend)->program;
}
