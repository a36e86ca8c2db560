// The kernel has two ways to run BPF on a uprobe. The older is a perf event for each point. When
// that is closed, recent kernels wait for an RCU grace period first, and the breakpoint stays all
// the while. The newer, from Linux 6.6, is one "multi" link for a file's points, which removes
// them first. A budget needs prompt removal, so the newer is used where it exists.
#include "capture/uprobes.h"

#include "capture_state.h"
#include "object_table.h"
#include "runtime_facts.h"
#include "sampler.skel.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

// Room for all the snapshots that the budget allows in a burst.
#define RING_BYTES (32 * MIB)
// Beyond one for each CPU, for threads that lose their CPU in the middle of the program.
#define SPARE_STATES 4
#define METERS_BYTES (MAX_PROBE_METERS * sizeof(ProbeMeter))

// BPF_TRACE_UPROBE_MULTI and its arguments, which Debian 12's headers lack.
#define ATTACH_MULTI ((enum bpf_attach_type)48)
typedef struct {
    uint32_t program;
    uint32_t target;
    uint32_t attach_type;
    uint32_t flags;
    const char *path;
    const uint64_t *offsets;
    const uint64_t *semaphore_offsets;
    const uint64_t *cookies;
    uint32_t count;
    uint32_t probe_flags;
    pid_t pid;
    uint32_t unused;
} MultiLink;

struct PlacedProbes {
    GArray *multi_links; // of descriptors
    GPtrArray *perf_links;
};

static int create_multi_link(const MultiLink *link) {
    return (int)syscall(SYS_bpf, BPF_LINK_CREATE, link, sizeof *link);
}

// At first such links followed one thread, and not its process. The fix also began to refuse a
// negative pid, and does so before it finds that "/" is no regular file.
static bool has_multi_links(void) {
    const struct bpf_insn nothing[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                       {.code = BPF_JMP | BPF_EXIT}};
    struct bpf_prog_load_opts options = {.sz = sizeof options,
                                         .expected_attach_type = ATTACH_MULTI};
    auto_fd program =
        bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", nothing, G_N_ELEMENTS(nothing), &options);
    MultiLink link = {(uint32_t)program, .attach_type = ATTACH_MULTI, .path = "/",
                      .offsets = &(uint64_t){0}, .count = 1};
    if (program < 0 || create_multi_link(&link) >= 0 || errno != EBADF)
        return false;
    link.pid = -1;
    return create_multi_link(&link) < 0 && errno == EINVAL;
}

bool bpf_probes_come_in_bulk(const struct sampler_bpf *loaded) {
    return bpf_program__expected_attach_type(loaded->progs.on_probe) == ATTACH_MULTI;
}

void bpf_probes_configure(struct sampler_bpf *program, const SamplerOptions *options) {
    bool has_probes = trigger_find(options, TRIGGER_PROBE) || options->follows_objects;
    // The programs on system calls share the probes' meters and states.
    bool has_snapshots = has_probes || trigger_find(options, TRIGGER_SYSCALL);
    bool counts_allocation = trigger_find(options, TRIGGER_WATCHPOINT);
    bpf_program__set_autoload(program->progs.on_probe, has_probes || counts_allocation);
    if (!has_snapshots && !counts_allocation)
        return;
    if ((has_probes || counts_allocation) && has_multi_links())
        bpf_program__set_expected_attach_type(program->progs.on_probe, ATTACH_MULTI);
    bpf_map__set_max_entries(program->maps.probe_meters, MAX_PROBE_METERS);
    bpf_map__set_value_size(program->maps.probe_states, bpf_map__value_size(program->maps.states));
    if (counts_allocation)
        bpf_map__set_max_entries(program->maps.allocation_tallies, MAX_NOTED_PROCESSES);
    if (!has_snapshots)
        return;
    program->rodata->follows_objects = options->follows_objects;
    if (options->follows_objects) {
        bpf_map__set_value_size(program->maps.object_tables, sizeof(ObjectTable));
        bpf_map__set_max_entries(program->maps.object_tables, MAX_OBJECT_TABLES);
    }
    bpf_map__set_max_entries(program->maps.collections, MAX_NOTED_PROCESSES);
    uint32_t states = bpf_map__max_entries(program->maps.states) + SPARE_STATES;
    program->rodata->probe_state_count = states;
    bpf_map__set_max_entries(program->maps.probe_claims, states);
    bpf_map__set_max_entries(program->maps.probe_states, states);
    bpf_map__set_max_entries(program->maps.snapshots,
                             MAX(bpf_map__max_entries(program->maps.snapshots), RING_BYTES));
}

ProbeMeter *bpf_probes_map_meters(const struct sampler_bpf *loaded) {
    void *meters = mmap(NULL, METERS_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED,
                        bpf_map__fd(loaded->maps.probe_meters), 0);
    return meters == MAP_FAILED ? NULL : meters;
}

void bpf_probes_unmap_meters(ProbeMeter *meters) {
    if (meters)
        munmap(meters, METERS_BYTES);
}

static void point_clear(void *point) {
    mapped_file_unref(((ProbePoint *)point)->file);
}

GArray *probe_points_create(void) {
    GArray *points = g_array_new(false, false, sizeof(ProbePoint));
    g_array_set_clear_func(points, point_clear);
    return points;
}

static void link_close(void *link) {
    fd_close(link);
}

static void link_destroy(void *link) {
    bpf_link__destroy(link);
}

// `link` has one file's points.
static bool place_in_file(PlacedProbes *probes, const struct bpf_program *program,
                          const MultiLink *link) {
    if (bpf_program__expected_attach_type(program) == ATTACH_MULTI) {
        int fd = create_multi_link(link);
        if (fd >= 0)
            g_array_append_val(probes->multi_links, fd);
        return fd >= 0;
    }
    for (uint32_t i = 0; i < link->count; i++) {
        struct bpf_uprobe_opts options = {.sz = sizeof options, .bpf_cookie = link->cookies[i]};
        struct bpf_link *placed = bpf_program__attach_uprobe_opts(
            program, link->pid ? link->pid : -1, link->path, link->offsets[i], &options);
        if (!placed)
            return false;
        g_ptr_array_add(probes->perf_links, placed);
    }
    return true;
}

static PlacedProbes *refused(PlacedProbes *probes, int code, GError **error) {
    bpf_probes_remove(probes);
    if (code == EPERM || code == EACCES)
        fail(error, "the kernel allows probes only to root; use sudo");
    else if (code == ESRCH)
        fail_as(error, ERROR_UNAVAILABLE,
                "the process or its main thread has exited; probes need both");
    else
        fail(error, "the kernel refused a probe (%s); it needs CONFIG_UPROBE_EVENTS",
             g_strerror(code));
    return NULL;
}

PlacedProbes *bpf_probes_place(const struct sampler_bpf *loaded, pid_t pid, const GArray *points,
                               ProbeCookie cookie, GError **error) {
    const struct bpf_program *program = loaded->progs.on_probe;
    PlacedProbes *probes = g_new(PlacedProbes, 1);
    *probes = (PlacedProbes){g_array_new(false, false, sizeof(int)),
                             g_ptr_array_new_with_free_func(link_destroy)};
    g_array_set_clear_func(probes->multi_links, link_close);
    g_autofree uint64_t *offsets = g_new(uint64_t, points->len);
    g_autofree uint64_t *cookies = g_new(uint64_t, points->len);
    uint32_t count = 0;
    for (guint i = 0; i < points->len; i++) {
        const ProbePoint *point = &g_array_index(points, ProbePoint, i);
        cookie.kind = point->kind % MAX_PROBE_KINDS;
        cookie.words_below = point->words_below & (MAX_WORDS_BELOW - 1);
        cookie.object_words = point->object_words;
        cookie.is_stepped = point->is_stepped;
        offsets[count] = point->offset;
        cookies[count++] = cookie.word;
        if (i + 1 < points->len && point[1].file == point->file)
            continue;
        g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", point->file->fd);
        MultiLink link = {(uint32_t)bpf_program__fd(program),
                          .attach_type = ATTACH_MULTI,
                          .path = path,
                          .offsets = offsets,
                          .cookies = cookies,
                          .count = count,
                          .pid = pid};
        if (!place_in_file(probes, program, &link))
            return refused(probes, errno, error);
        count = 0;
    }
    return probes;
}

void bpf_probes_remove(PlacedProbes *probes) {
    if (!probes)
        return;
    g_array_unref(probes->multi_links);
    g_ptr_array_unref(probes->perf_links);
    g_free(probes);
}
