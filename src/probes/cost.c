// Most of a hit's cost is the trap into the kernel and back, which the BPF program cannot time. It
// differs tenfold between machines. So we probe two functions of our own, and time calls of them.
#include "probes/cost.h"

#include "base/clock.h"
#include "binary/instructions.h"
#include "process/code_map.h"

#include "code_hints.h"
#include "sampler.skel.h"

#include <unistd.h>

#define HITS_IN_ROUND 32
#define ROUNDS 9
#define LONGEST_SEARCH 32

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
    g_autoptr(Binary) binary = mapping ? mapped_file_binary(mapping->file) : NULL;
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

static uint64_t measure(bool is_stepped) {
    void (*volatile target)(void) = is_stepped ? stepped_target : emulated_target;
    uint64_t times[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t started = clock_now();
        for (int i = 0; i < HITS_IN_ROUND; i++)
            target();
        times[round] = clock_now() - started;
    }
    qsort(times, ROUNDS, sizeof *times, compare_times);
    return times[ROUNDS / 2] / HITS_IN_ROUND;
}

PlacedProbes *probe_cost_measure(struct sampler_bpf *program, ProbeMeter *meters, GError **error) {
    g_autoptr(CodeMap) map = code_map_read(getpid());
    g_autoptr(GArray) points = probe_points_create();
    if (!meters || !map || !add_own_point(points, map, emulated_target, false) ||
        !add_own_point(points, map, stepped_target, true)) {
        fail(error, "ghc-spy cannot read its own executable; check that /proc is mounted");
        return NULL;
    }
    meters[OWN_METER].closed_at = 1;
    PlacedProbes *probes =
        bpf_probes_place(program, getpid(), points, (ProbeCookie){.meter = OWN_METER}, error);
    for (int is_stepped = 0; probes && is_stepped < 2; is_stepped++)
        program->bss->probe_trap_cost[is_stepped] = measure(is_stepped);
    return probes;
}
