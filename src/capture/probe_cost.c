// Most of a hit's cost is the trap into the kernel and back, which the BPF program cannot time. It
// differs tenfold between machines. So we probe two functions of our own, and time calls of them.
#include "capture/probe_cost.h"

#include "base/clock.h"
#include "binary/instructions.h"
#include "capture/bpf_sampler.h"

#include "sampler.skel.h"

#include <unistd.h>

#define OWN_METER 0
#define HITS_IN_ROUND 32
#define ROUNDS 9
#define LONGEST_SEARCH 32

typedef struct {
    pid_t pid; // 0 if the meter is free
    double wanted;
} Claim;

struct ProbeCosts {
    struct sampler_bpf *program;
    ProbeMeter *meters;
    PlacedProbes *own_probes; // kept, since removing them takes a while
    double traps[2];
    GMutex lock; // for the claims
    Claim claims[MAX_PROBE_METERS];
};

// A run has one sampler, and its events are made on the main thread.
static ProbeCosts *current;

static volatile int never;

// Each has an instruction of either kind before its first branch. They differ, so that the
// compiler cannot merge them.
static __attribute__((noinline)) void emulated_target(void) {
    if (never == 1)
        abort();
}

static __attribute__((noinline)) void stepped_target(void) {
    if (never == 2)
        abort();
}

static bool add_own_point(GArray *points, const CodeMap *map, void (*function)(void),
                          bool is_stepped) {
    uint64_t address = (uintptr_t)function;
    const Mapping *mapping = code_map_find(map, address);
    g_autoptr(Binary) binary = mapping && mapping->file ? binary_open(mapping->file->fd) : NULL;
    uint64_t offset = mapping ? address - mapping->start + mapping->offset : 0;
    if (!binary || !binary_address_of_offset(binary, offset, &address))
        return false;
    Instruction instruction;
    for (int i = 0; i < LONGEST_SEARCH && instruction_at(binary, address, &instruction); i++) {
        if (instruction.kind != INSTRUCTION_NOP && instruction.is_emulated != is_stepped) {
            ProbePoint point = {mapped_file_ref(mapping->file), offset, PROBE_CALL, is_stepped};
            g_array_append_val(points, point);
            return true;
        }
        address += instruction.size;
        offset += instruction.size;
    }
    return false;
}

static int compare_times(const void *a, const void *b) {
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void measure(ProbeCosts *costs, bool is_stepped) {
    void (*volatile target)(void) = is_stepped ? stepped_target : emulated_target;
    uint64_t times[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {

        uint64_t started = clock_now();
        for (int i = 0; i < HITS_IN_ROUND; i++)
            target();
        times[round] = clock_now() - started;
    }
    qsort(times, ROUNDS, sizeof *times, compare_times);
    uint64_t median = times[ROUNDS / 2];
    costs->program->bss->probe_trap_cost[is_stepped] = median / HITS_IN_ROUND;
    costs->traps[is_stepped] = (double)median / HITS_IN_ROUND;
}

const double *probe_costs_of_traps(const ProbeCosts *costs) {
    return costs->traps;
}

static bool place_own_probes(ProbeCosts *costs, GError **error) {
    g_autoptr(CodeMap) map = code_map_read(getpid());
    g_autoptr(GArray) points = probe_points_create();
    if (!costs->meters || !map || !add_own_point(points, map, emulated_target, false) ||
        !add_own_point(points, map, stepped_target, true))
        return fail(error, "ghc-spy cannot read its own executable; check that /proc is mounted");
    costs->meters[OWN_METER].closed_at = 1;
    costs->own_probes = bpf_probes_place(costs->program, getpid(), points, 0, OWN_METER, error);
    return costs->own_probes;
}

ProbeCosts *probe_costs_open(const Backend *backend, GError **error) {
    if (current)
        return g_rc_box_acquire(current);
    ProbeCosts *costs = current = g_rc_box_new0(ProbeCosts);
    costs->program = bpf_sampler_program(backend);
    costs->meters = bpf_probes_map_meters(costs->program);
    if (!place_own_probes(costs, error)) {
        probe_costs_unref(costs);
        return NULL;
    }
    measure(costs, false);
    measure(costs, true);
    return costs;
}

static void costs_clear(void *pointer) {
    ProbeCosts *costs = pointer;
    bpf_probes_remove(costs->own_probes);
    bpf_probes_unmap_meters(costs->meters);
    current = NULL;
}

void probe_costs_unref(ProbeCosts *costs) {
    if (costs)
        g_rc_box_release_full(costs, costs_clear);
}

const struct sampler_bpf *probe_costs_program(const ProbeCosts *costs) {
    return costs->program;
}

ProbeMeter *probe_costs_claim(ProbeCosts *costs, pid_t pid, uint32_t *index) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&costs->lock);
    for (*index = OWN_METER + 1; *index < MAX_PROBE_METERS; ++*index) {
        if (!costs->claims[*index].pid) {
            costs->claims[*index] = (Claim){pid};
            return &costs->meters[*index];
        }
    }
    return NULL;
}

void probe_costs_release(ProbeCosts *costs, uint32_t index) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&costs->lock);
    costs->claims[index].pid = 0;
}

double probe_costs_share(ProbeCosts *costs, uint32_t index, double wanted, double whole) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&costs->lock);
    Claim *own = &costs->claims[index];
    own->wanted = wanted;
    double count = 0;
    for (const Claim *claim = costs->claims; claim < costs->claims + MAX_PROBE_METERS; claim++)
        count += claim->pid == own->pid;
    double share = whole;
    for (const Claim *claim = costs->claims; claim < costs->claims + MAX_PROBE_METERS; claim++) {
        if (claim != own && claim->pid == own->pid)
            share -= MIN(claim->wanted, whole / count);
    }
    return share;
}
