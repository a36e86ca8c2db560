// The runtime keeps its options in the variable RtsFlags (rts/include/rts/Flags.h), and what the
// program was linked with in rtsConfig (rts/include/RtsAPI.h). A stripped program has no symbol for
// either, so each is found among the runtime's variables by the values that it must hold.
#include "rts/live/settings.h"

#include "base/bytes.h"

// GC_FLAGS, with which RtsFlags starts. Those from `FREE_HEAP` on lie `gc_flags_shift` later.
enum {
    FLAG_STACK_CHUNK_WORDS = 20,
    FLAG_STACK_BUFFER_WORDS = 24,
    FLAG_NURSERY_BLOCKS = 32,
    FLAG_OLD_GENERATION_FACTOR = 56,
    FLAG_FREE_HEAP = 64,
    FLAG_NONMOVING = 72,
    FLAG_GENERATIONS = 76,
    FLAG_COMPACT = 81,
    FLAG_COMPACT_THRESHOLD = 88,
    FLAG_IDLE_DELAY = 104,
    FLAG_IDLE_COLLECTIONS = 120,
};

// PAR_FLAGS follows other groups of flags, whose sizes change in most releases.
enum {
    PARALLEL_FLAGS_EARLIEST = 320,
    FLAGS_BYTES = 640,
    PARALLEL_CAPABILITIES = 0,
    PARALLEL_SPARK_POOL_SIZE = 8,
    PARALLEL_GC_ENABLED = 12,
    PARALLEL_GC_FIRST_GENERATION = 16,
    USUAL_SPARK_POOL_SIZE = 4096,
};

// RtsConfig, in words. Its hooks are functions of the runtime unless the program has its own.
enum {
    CONFIG_POLICY,
    CONFIG_SUGGESTIONS,
    CONFIG_HAS_MAIN = 3,
    CONFIG_KEEPS_CAFS,
    CONFIG_FIRST_HOOK = 6,
    CONFIG_LAST_HOOK = 10,
    CONFIG_WORDS = 14,
};

// In a Capability of the threaded runtime, counted from total_allocated (rts/Capability.h). A mutex
// lies between, which glibc makes a word longer on some CPUs.
enum { SPARK_POOL = 104, SPARK_COUNTERS = 112 };

const char *const spark_count_names[SPARK_COUNT_KINDS] = {"created",   "dud", "overflowed",
                                                          "converted", "gcd", "fizzled"};

static bool holds_real(const uint8_t *at, double least, double most) {
    double value;
    memcpy(&value, at, sizeof value);
    return value >= least && value <= most;
}

static bool are_flags(const Runtime *runtime, const uint8_t *flags) {
    const uint8_t *later = flags + runtime->file.layout.gc_flags_shift;
    return load_u32(later + FLAG_GENERATIONS) == runtime->generation_count &&
           load_u32(flags + FLAG_NURSERY_BLOCKS) > 0 &&
           load_u32(flags + FLAG_STACK_CHUNK_WORDS) > load_u32(flags + FLAG_STACK_BUFFER_WORDS) &&
           holds_real(flags + FLAG_OLD_GENERATION_FACTOR, 0.01, 1e6) &&
           holds_real(later + FLAG_FREE_HEAP, 0, 100) &&
           holds_real(later + FLAG_COMPACT_THRESHOLD, 0, 100) && later[FLAG_NONMOVING] <= 1 &&
           later[FLAG_COMPACT] <= 1 && later[FLAG_IDLE_COLLECTIONS] <= 1;
}

// True where the flags are not found, since that is the default.
static bool allows_parallel_collection(const Runtime *runtime, Bytes flags) {
    for (size_t at = PARALLEL_FLAGS_EARLIEST; at + 3 * WORD <= MIN(flags.size, FLAGS_BYTES);
         at += WORD) {
        const uint8_t *group = flags.data + at;
        if (load_u32(group + PARALLEL_SPARK_POOL_SIZE) == USUAL_SPARK_POOL_SIZE &&
            load_u32(group + PARALLEL_CAPABILITIES) - 1 < MAX_CAPABILITIES)
            return group[PARALLEL_GC_ENABLED] &&
                   load_u32(group + PARALLEL_GC_FIRST_GENERATION) < runtime->generation_count;
    }
    return true;
}

static void read_flags(const Runtime *runtime, Bytes flags, RuntimeSettings *out) {
    const RtsLayout *layout = &runtime->file.layout;
    const uint8_t *later = flags.data + layout->gc_flags_shift;
    *out = (RuntimeSettings){
        .capabilities = runtime->capability_count,
        .generations = runtime->generation_count,
        .nursery_bytes = (uint64_t)load_u32(flags.data + FLAG_NURSERY_BLOCKS) * BLOCK_BYTES,
        // Only the threaded runtime collects when it is idle.
        .idle_gc_delay = layout->is_threaded && later[FLAG_IDLE_COLLECTIONS]
                             ? load_u64(later + FLAG_IDLE_DELAY)
                             : 0,
        .collector = later[FLAG_NONMOVING] ? COLLECTOR_NONMOVING
                     : later[FLAG_COMPACT] ? COLLECTOR_COMPACTING
                                           : COLLECTOR_COPYING,
        .is_threaded = layout->is_threaded,
        .collects_in_parallel =
            runtime->capability_count > 1 && allows_parallel_collection(runtime, flags),
    };
}

static RtsOptionsPolicy policy_in(const uint64_t *config) {
    static const RtsOptionsPolicy policies[] = {RTS_OPTIONS_NONE, RTS_OPTIONS_IGNORED,
                                                RTS_OPTIONS_IGNORED, RTS_OPTIONS_SOME,
                                                RTS_OPTIONS_ALL};
    uint32_t policy = (uint32_t)config[CONFIG_POLICY];
    bool is_config = policy < G_N_ELEMENTS(policies) && config[CONFIG_SUGGESTIONS] <= 1 &&
                     config[CONFIG_HAS_MAIN] <= 1 && config[CONFIG_KEEPS_CAFS] <= 1;
    for (size_t i = CONFIG_FIRST_HOOK - 1; is_config && i <= CONFIG_LAST_HOOK; i++)
        is_config = config[i] >= 64 * KIB && config[i] != config[i - 1];
    // The last three hooks report a lack of stack, heap and memory, and lie together in its code.
    uint64_t spread = config[CONFIG_LAST_HOOK] - config[CONFIG_LAST_HOOK - 1] + MIB;
    return is_config && spread < 2 * MIB && config[CONFIG_LAST_HOOK + 2] ? policies[policy]
                                                                         : RTS_OPTIONS_UNKNOWN;
}

bool runtime_settings_read(const Runtime *runtime, const Memory *memory, RuntimeSettings *out) {
    g_autoptr(GArray) variables =
        runtime_file_read_variables(&runtime->file, memory, MAX_VARIABLE_BYTES);
    const uint64_t *words = (const uint64_t *)variables->data;
    // From the end, because the runtime is linked last.
    guint flags = variables->len - MIN(variables->len, PARALLEL_FLAGS_EARLIEST / WORD);
    while (flags > 0 && !are_flags(runtime, (const uint8_t *)&words[flags - 1]))
        flags--;
    if (flags-- == 0)
        return false;
    read_flags(runtime,
               (Bytes){(const uint8_t *)&words[flags], (size_t)(variables->len - flags) * WORD},
               out);
    // One source file defines both, so the nearest match is the right one.
    for (guint distance = 0; distance < variables->len && !out->rts_options; distance++) {
        if (distance <= flags)
            out->rts_options = policy_in(&words[flags - distance]);
        if (!out->rts_options && flags + distance + CONFIG_WORDS <= variables->len)
            out->rts_options = policy_in(&words[flags + distance]);
    }
    return true;
}

const char *collector_kind_name(CollectorKind kind) {
    static const char *const names[] = {"copying", "compacting", "nonmoving"};
    return names[kind];
}

const char *rts_options_policy_name(RtsOptionsPolicy policy) {
    static const char *const names[] = {NULL, "none", "ignore", "some", "all"};
    return names[policy];
}

// The pool is a queue that starts with its size, a power of two, and that size less one. If it is
// not where it should be, then neither are the counters.
static bool has_spark_pool(const Memory *memory, uint64_t base) {
    uint64_t pool[2];
    return memory_read(memory, memory_field(memory, base + SPARK_POOL, WORD), pool, sizeof pool) &&
           pool[0] == pool[1] + 1 && (pool[0] & pool[1]) == 0 && pool[1] > 0;
}

bool runtime_sparks_read(const Runtime *runtime, const Memory *memory, SparkCounts *out) {
    *out = (SparkCounts){0};
    for (uint32_t i = 0; runtime->file.layout.is_threaded && i < runtime->capability_count; i++) {
        uint64_t base = runtime_allocation_counter(runtime, runtime->capabilities[i]);
        base += has_spark_pool(memory, base) ? 0 : WORD;
        SparkCounts own;
        if (!has_spark_pool(memory, base) ||
            !memory_read(memory, base + SPARK_COUNTERS, &own, sizeof own))
            return false;
        for (size_t kind = 0; kind < SPARK_COUNT_KINDS; kind++)
            out->counts[kind] += own.counts[kind];
    }
    return runtime->file.layout.is_threaded;
}
