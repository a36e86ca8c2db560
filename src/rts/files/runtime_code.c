// Finds the few parts of the runtime that unwinding needs, before any name is known. StgRun is
// assembly (GHC's rts/StgCRun.c), so its bytes give it away. The runtime's error messages survive
// stripping, and each belongs to one known function, mostly in rts/sm. From those functions, calls
// and address references lead to the others that matter.
#include "rts/files/runtime_code.h"

#include "binary/instructions.h"
#include "binary/references.h"
#include "rts/layout.h"

#define RUNTIME_MARK "(\"GHC RTS\", \"YES\")"
// The runtime is under 1 MB, and StgRun is somewhere in it.
#define SEARCH_RADIUS (2 * MIB)
// The runtime calls barf, its panic function, at least this often.
#define LONGEST_GAP_BETWEEN_PANICS (128 * KIB)
#define CMM_AFTER_LAST_PANIC (32 * KIB)
#define MAX_FUNCTION_PADDING 64
#define LONGEST_VERSION_OR_WAY 32
// This runs while samples wait, so a file that only poses as a runtime must not take long. Each
// bound is at least four times what a real one needs.
#define MAX_SCANNED_BYTES (4 * MIB)
#define MAX_DECODED_INSTRUCTIONS 400000
#define MAX_CALL_DEPTH 24

typedef struct {
    const Binary *binary;
    const GArray *functions;
    GArray *references;
    size_t *decoded; // how many instructions have been, so far
} CallGraph;

// A set of `const Extent *` into `functions`.
typedef GHashTable FunctionSet;

static const Extent *function_starting_at(const CallGraph *graph, uint64_t address) {
    const Extent *function = functions_covering(graph->functions, address);
    return function && function->start == address ? function : NULL;
}

static const Extent *holder_of(const CallGraph *graph, const Reference *reference) {
    return functions_covering(graph->functions, reference->site);
}

// Scans the window, then every function outside it that is reached from there.
static void scan_runtime(CallGraph *graph, Extent window) {
    g_autoptr(GHashTable) scanned = g_hash_table_new(NULL, NULL);
    references_scan(graph->binary, window, graph->references);
    uint64_t allowance = MAX_SCANNED_BYTES;
    for (guint i = 0; i < graph->references->len; i++) {
        const Reference *reference = &g_array_index(graph->references, Reference, i);
        if (reference->kind == REFERENCE_ADDRESS || extent_holds(window, reference->target))
            continue;
        const Extent *function = functions_covering(graph->functions, reference->target);
        if (!function || function->end - function->start > allowance ||
            !holder_of(graph, reference) || !g_hash_table_add(scanned, (void *)function))
            continue;
        allowance -= function->end - function->start;
        references_scan(graph->binary, *function, graph->references);
    }
}

static const char *string_named_by(const CallGraph *graph, const Reference *reference,
                                   const char *prefix) {
    if (reference->kind != REFERENCE_ADDRESS)
        return NULL;
    const uint8_t *start = binary_at(graph->binary, reference->target, strlen(prefix));
    return start && memcmp(start, prefix, strlen(prefix)) == 0
               ? binary_string_at(graph->binary, reference->target)
               : NULL;
}

// Matching opcodes yields strays, and one wrong call would pull in all the callers above it.
static bool is_instruction(const CallGraph *graph, const Extent *holder,
                           const Reference *reference) {
    Instruction instruction;
    for (uint64_t at = holder->start; instruction_at(graph->binary, at, &instruction);
         at += instruction.size) {
        if (++*graph->decoded > MAX_DECODED_INSTRUCTIONS)
            return false;
        if (instruction_end(&instruction) <= reference->site)
            continue;
        if (reference->kind != REFERENCE_ADDRESS)
            return instruction.target == reference->target;
        return instruction.operand_count > 0 &&
               instruction.operands[0].address == reference->target;
    }
    return true; // an instruction that is newer than the decoder
}

// Adds the functions that refer to one of `targets` in the given way. Returns whether any is new.
static bool add_referrers(const CallGraph *graph, FunctionSet *targets, ReferenceKind kind,
                          FunctionSet *out) {
    bool grew = false;
    FOR_EACH_ELEMENT (const Reference, reference, graph->references) {
        if (reference->kind != kind)
            continue;
        const Extent *target = kind == REFERENCE_JUMP
                                   ? functions_covering(graph->functions, reference->target)
                                   : function_starting_at(graph, reference->target);
        const Extent *holder =
            g_hash_table_contains(targets, target) ? holder_of(graph, reference) : NULL;
        if (holder && !g_hash_table_contains(out, holder) &&
            is_instruction(graph, holder, reference))
            grew |= g_hash_table_add(out, (void *)holder);
    }
    return grew;
}

// Includes those that jump to one, since compilers move error paths out of line.
static FunctionSet *functions_saying(const CallGraph *graph, const char *message) {
    FunctionSet *found = g_hash_table_new(NULL, NULL);
    FOR_EACH_ELEMENT (const Reference, reference, graph->references) {
        if (string_named_by(graph, reference, message) && holder_of(graph, reference))
            g_hash_table_add(found, (void *)holder_of(graph, reference));
    }
    add_referrers(graph, found, REFERENCE_JUMP, found);
    return found;
}

static Extent largest(FunctionSet *functions) {
    Extent best = {0};
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, functions);
    for (const Extent *function; g_hash_table_iter_next(&iterator, (void **)&function, NULL);) {
        if (function->end - function->start > best.end - best.start)
            best = *function;
    }
    return best;
}

static void move_extents(FunctionSet *functions, GArray *out) {
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, functions);
    for (void *function; g_hash_table_iter_next(&iterator, &function, NULL);)
        g_array_append_vals(out, function, 1);
    g_array_sort(out, compare_leading_key);
}

// GarbageCollect and gcWorkerThread both pass around mark_root, a callback that calls evacuate.
static void find_copying_collectors(const CallGraph *graph, RuntimeCode *runtime) {
    g_autoptr(GHashTable) evacuators = functions_saying(graph, "evacuate: strange closure type");
    add_referrers(graph, evacuators, REFERENCE_CALL, evacuators);
    g_autoptr(GHashTable) collectors = g_hash_table_new(NULL, NULL);
    add_referrers(graph, evacuators, REFERENCE_ADDRESS, collectors);
    move_extents(collectors, runtime->collectors);
    move_extents(evacuators, runtime->hot_functions);
}

// The non-moving collector marks on a thread of its own: take all that leads to mark_closure.
static void find_concurrent_collectors(const CallGraph *graph, RuntimeCode *runtime) {
    GArray *collectors = runtime->collectors;
    g_autoptr(GHashTable) markers = functions_saying(graph, "mark_closure: unimplemented");
    for (guint known = 0, depth = 0; known < g_hash_table_size(markers) && depth < MAX_CALL_DEPTH;
         depth++) {
        known = g_hash_table_size(markers);
        add_referrers(graph, markers, REFERENCE_CALL, markers);
        for (guint i = 0; i < collectors->len; i++) {
            uint64_t start = g_array_index(collectors, Extent, i).start;
            g_hash_table_remove(markers, function_starting_at(graph, start));
        }
    }
    move_extents(markers, collectors);
    move_extents(markers, runtime->concurrent_collectors);
}

static Extent find_scheduler(const CallGraph *graph, Extent stg_run) {
    FOR_EACH_ELEMENT (const Reference, reference, graph->references) {
        if (reference->kind == REFERENCE_CALL && reference->target == stg_run.start &&
            holder_of(graph, reference))
            return *holder_of(graph, reference);
    }
    return (Extent){0};
}

static uint64_t find_panic_function(const CallGraph *graph) {
    uint64_t message_site = 0;
    FOR_EACH_ELEMENT (const Reference, reference, graph->references) {
        if (string_named_by(graph, reference, "scavenge_static: strange") ||
            string_named_by(graph, reference, "evacuate: strange"))
            message_site = reference->site;
        else if (reference->kind == REFERENCE_CALL && reference->site - message_site < 24 &&
                 function_starting_at(graph, reference->target))
            return reference->target;
    }
    return 0;
}

// The run of panics around StgRun, widened over the C functions that directly precede it.
static Extent find_extent(const CallGraph *graph, Extent window, Extent stg_run) {
    uint64_t panic = find_panic_function(graph);
    Extent run = {0};
    FOR_EACH_ELEMENT (const Reference, reference, graph->references) {
        if (reference->kind != REFERENCE_CALL || reference->target != panic ||
            !extent_holds(window, reference->site))
            continue;
        if (reference->site - run.end > LONGEST_GAP_BETWEEN_PANICS) {
            if (run.end > stg_run.start)
                break;
            run.start = reference->site;
        }
        run.end = reference->site;
    }
    run = run.start ? (Extent){MIN(run.start, stg_run.start), MAX(run.end, stg_run.end)} : stg_run;
    for (size_t i = count_at_or_below(graph->functions, run.start); i-- > 0;) {
        Extent before = g_array_index(graph->functions, Extent, i);
        if (before.end + MAX_FUNCTION_PADDING < run.start || before.start < window.start)
            break;
        run.start = before.start;
    }
    const Extent *last = functions_covering(graph->functions, run.end);
    return (Extent){run.start, last ? last->end : run.end};
}

// Both are among the strings of the function behind `+RTS --info`.
static void find_version_and_way(const CallGraph *graph, RuntimeCode *runtime) {
    g_autoptr(GRegex) version = g_regex_new("^[0-9]+(\\.[0-9]+){1,3}$", G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) way = g_regex_new("^rts(_[a-z]+)+$", G_REGEX_RAW, 0, NULL);
    g_autoptr(GHashTable) holders = functions_saying(graph, "GHC version");
    FOR_EACH_ELEMENT (const Reference, reference, graph->references) {
        if (!g_hash_table_contains(holders, holder_of(graph, reference)))
            continue;
        const char *string = string_named_by(graph, reference, "");
        if (!string || strnlen(string, LONGEST_VERSION_OR_WAY) == LONGEST_VERSION_OR_WAY)
            continue;
        if (!runtime->version && g_regex_match(version, string, 0, NULL))
            runtime->version = g_strdup(string);
        if (!runtime->way && g_regex_match(way, string, 0, NULL))
            runtime->way = g_strdup(string);
    }
}

static bool find_stg_run(const Binary *binary, const GArray *functions, Extent *out) {
    const Machine *machine = binary_machine(binary);
    Abi abi = abi_of(machine->architecture);
    uint64_t offset = abi.first_signature_offset;
    uint64_t found = binary_find_last(binary, machine->stg_run_pattern.data,
                                      machine->stg_run_pattern.size, true);
    const Extent *described = functions_covering(functions, found);
    *out =
        described ? *described : (Extent){found - offset, found - offset + machine->stg_run_size};
    // On x86-64 StgRun is a label in assembly code, within a C function that nothing calls. With
    // -fcf-protection, Ubuntu's default, that function starts with an instruction of its own.
    out->start = MAX(out->start, found - abi.last_signature_offset);
    return found > abi.last_signature_offset && binary_is_code(binary, out->start);
}

RuntimeCode *runtime_code_find(const Binary *binary, const GArray *functions) {
    Extent stg_run;
    if (!binary_find_last(binary, RUNTIME_MARK, strlen(RUNTIME_MARK), false) ||
        !find_stg_run(binary, functions, &stg_run))
        return NULL;

    const Segment *text = binary_segment_at(binary, stg_run.start);
    Extent window = {stg_run.start - MIN(SEARCH_RADIUS, stg_run.start - text->address),
                     stg_run.start + SEARCH_RADIUS};
    g_autoptr(GArray) references = g_array_sized_new(false, false, sizeof(Reference), 4 * KIB);
    CallGraph graph = {binary, functions, references, &(size_t){0}};
    scan_runtime(&graph, window);

    RuntimeCode *runtime = g_new0(RuntimeCode, 1);
    runtime->always_has_short_srts = binary_machine(binary)->always_has_short_srts;
    runtime->stg_run = stg_run;
    runtime->scheduler = find_scheduler(&graph, stg_run);
    g_autoptr(GHashTable) interpreters = functions_saying(&graph, "interpretBCO: unknown");
    runtime->interpreter = largest(interpreters);
    runtime->collectors = g_array_new(false, false, sizeof(Extent));
    runtime->concurrent_collectors = g_array_new(false, false, sizeof(Extent));
    runtime->hot_functions = g_array_new(false, false, sizeof(Extent));
    find_copying_collectors(&graph, runtime);
    if (runtime->collectors->len > 0)
        find_concurrent_collectors(&graph, runtime);
    find_version_and_way(&graph, runtime);

    const char *soname = binary_soname(binary);
    bool is_shared_runtime = soname && g_str_has_prefix(soname, "libHSrts");
    runtime->c_code = is_shared_runtime ? (Extent){text->address, text->address + text->memory_size}
                                        : find_extent(&graph, window, stg_run);
    runtime->cmm_code = (Extent){runtime->c_code.start, runtime->c_code.end + CMM_AFTER_LAST_PANIC};
    binary_release_pages(binary);
    return runtime;
}

void runtime_code_destroy(RuntimeCode *runtime) {
    if (!runtime)
        return;
    g_array_unref(runtime->collectors);
    g_array_unref(runtime->concurrent_collectors);
    g_array_unref(runtime->hot_functions);
    g_free(runtime->version);
    g_free(runtime->way);
    g_free(runtime);
}

RtsLayout rts_layout_of(const RuntimeCode *runtime) {
    RtsLayout layout = rts_layout(runtime->version, runtime->way);
    layout.has_srt_word = !runtime->always_has_short_srts && layout.version < 90600;
    return layout;
}
