// The roots are those that GarbageCollect marks, in rts/sm/GC.c: threads, stable pointers, weak
// pointers, and the CAFs that GHCi or -fkeep-cafs keep for good. A stripped program names none of
// the variables that hold them, so they are known by what they point to.
#include "rts/live/gc_roots.h"

#include "rts/closure.h"
#include "rts/info_table.h"
#include "rts/live/blocks.h"

#define FIRST_STABLE_ENTRIES 64
#define MAX_STABLE_ENTRIES (UINT64_C(1) << 27)
#define MAX_TRIED_POINTERS 50000
#define KEPT_CAF_TAG 3

enum {
    GENERATION_WEAK_POINTERS = 112,

    // saved_mut_lists: where a collection puts aside the lists of old closures that point to young
    // ones, one for each generation.
    CAPABILITY_SAVED_REMEMBERED = 1024,
    CAPABILITY_WEAK_POINTERS_BEFORE_ALLOCATED = 24,
};

typedef struct {
    const Memory *memory;
    Extent heap;
    const GArray *statics;
} Search;

static bool is_within(Extent extent, uint64_t address) {
    return address >= extent.start && address < extent.end;
}

static bool is_static(const Search *search, uint64_t address) {
    size_t count = count_at_or_below(search->statics, address);
    return count > 0 && address < g_array_index(search->statics, Extent, count - 1).end;
}

// A free entry is null, or links to another. `statics` counts those of the first 16 that are
// static.
static bool has_stable_entries(const Search *search, uint64_t table, uint64_t first, uint64_t end,
                               unsigned *statics) {
    uint64_t entries[FIRST_STABLE_ENTRIES];
    for (uint64_t i = first; i < end; i++) {
        uint64_t *entry = &entries[i % G_N_ELEMENTS(entries)];
        if (entry == entries &&
            !memory_read(search->memory, table + i * WORD, entries, sizeof entries))
            return false;
        if (is_static(search, *entry))
            *statics += i < 16;
        else if (*entry != 0 && !is_within(search->heap, *entry) &&
                 (*entry - table) / WORD >= MAX_STABLE_ENTRIES)
            return false;
    }
    return true;
}

// The table starts with 64 entries and doubles when it is full (rts/StablePtr.c). The runtime's
// first entries are for static closures of the base library. Returns 0 if this is no such table.
static uint64_t count_stable_entries(const Search *search, uint64_t table) {
    unsigned statics = 0;
    if (!has_stable_entries(search, table, 0, FIRST_STABLE_ENTRIES, &statics) || statics < 8)
        return 0;
    uint64_t count = FIRST_STABLE_ENTRIES;
    while (count < MAX_STABLE_ENTRIES &&
           has_stable_entries(search, table, count, 2 * count, &statics))
        count *= 2;
    return count;
}

static bool starts_caf_list(const Memory *memory, uint64_t word) {
    uint64_t caf = gc_roots_linked_caf(word);
    return caf && closure_type(memory, caf) == TYPE_IND_STATIC;
}

// Outgrown tables of stable pointers are kept until the next collection, so the longest is taken.
// The runtime is linked last, so the search starts at the end of the variables.
RootVariables gc_roots_find(const Runtime *runtime, const Memory *memory, Extent heap,
                            const GArray *statics) {
    Search search = {memory, heap, statics};
    g_autoptr(GArray) words =
        runtime_file_read_variables(&runtime->file, memory, MAX_VARIABLE_BYTES);
    RootVariables found = {0};
    size_t lists = 0;
    size_t tried = 0;
    for (guint i = words->len; i-- > 0 && tried < MAX_TRIED_POINTERS;) {
        uint64_t word = g_array_index(words, uint64_t, i);
        uint64_t variable = runtime_variable_address(&runtime->file, words, i);
        if (word < 64 * KIB || word >> USER_ADDRESS_BITS || is_within(heap, word))
            continue;
        tried++;
        if (lists < MAX_CAF_LISTS && starts_caf_list(memory, word))
            found.caf_lists[lists++] = variable;
        if (word % WORD != 0 || is_static(&search, word) ||
            is_within(runtime->file.variables, word))
            continue;
        uint64_t bytes = count_stable_entries(&search, word) * WORD;
        if (bytes > found.stable_entries.end - found.stable_entries.start) {
            found.stable_table = variable;
            found.stable_entries = (Extent){word, word + bytes};
        }
    }
    return found;
}

// newCAF, in rts/sm/Storage.c, tags the links of these lists as no other pointer to a CAF is.
uint64_t gc_roots_linked_caf(uint64_t link) {
    return link % WORD == KEPT_CAF_TAG ? untag(link) : 0;
}

// Those made since the last collection are still on their capability's list.
GArray *gc_roots_weak_lists(const Runtime *runtime, const Memory *memory) {
    GArray *lists = g_array_new(false, false, WORD);
    for (uint32_t i = 0; i < runtime->generation_count + runtime->capability_count; i++) {
        uint64_t field = i < runtime->generation_count
                             ? runtime_generation(runtime, i) + GENERATION_WEAK_POINTERS
                             : runtime_allocation_counter(
                                   runtime, runtime->capabilities[i - runtime->generation_count]) -
                                   CAPABILITY_WEAK_POINTERS_BEFORE_ALLOCATED;
        uint64_t first = memory_field(memory, field, WORD);
        g_array_append_val(lists, first);
    }
    return lists;
}

// With one generation there is no second to measure the structure by. A threaded runtime's has a
// lock and padding, which shrank in GHC 9.6.
static uint64_t generation_end(const Runtime *runtime, uint32_t generation) {
    const RtsLayout *layout = &runtime->file.layout;
    uint64_t usual = !layout->is_threaded ? 232 : layout->version < 90600 ? 384 : 368;
    return runtime_generation(runtime, generation) +
           (runtime->generation_bytes ? runtime->generation_bytes : usual);
}

GArray *gc_roots_structures(const Runtime *runtime) {
    GArray *extents = g_array_new(false, false, sizeof(Extent));
    Extent extent = {runtime->generations, generation_end(runtime, runtime->generation_count - 1)};
    g_array_append_val(extents, extent);
    for (uint32_t i = 0; i < runtime->capability_count; i++) {
        extent = (Extent){runtime->capabilities[i],
                          runtime_allocation_counter(runtime, runtime->capabilities[i])};
        g_array_append_val(extents, extent);
    }
    return extents;
}

static uint64_t remembered_list(const Memory *memory, uint64_t field, uint32_t generation) {
    uint64_t lists = memory_field(memory, field, WORD);
    return memory_field(memory, lists + (uint64_t)generation * WORD, WORD);
}

bool gc_marks_in_place(const Runtime *runtime, const Memory *memory) {
    uint64_t end = generation_end(runtime, runtime->generation_count - 1);
    return memory_field(memory, end - GENERATION_MARK_FROM_END, 4) != 0;
}

// A collection starts by setting aside the generation's blocks and threads
// (prepare_collected_gen), and gathers its live large objects on a list of their own. At any other
// time those lists are empty; the empty list of threads is a static constructor.
bool gc_is_collecting(const Runtime *runtime, const Memory *memory, uint32_t generation) {
    uint64_t end = generation_end(runtime, generation);
    uint64_t threads = memory_field(memory, end - GENERATION_OLD_THREADS_FROM_END, WORD);
    return memory_field(memory, end - GENERATION_OLD_BLOCKS_FROM_END, WORD) != 0 ||
           memory_field(memory, end - GENERATION_SCAVENGED_LARGE_FROM_END, WORD) != 0 ||
           !type_is_constructor(closure_type(memory, threads));
}

// A minor collection may find the youngest generation's lists empty, but it always sets aside what
// is remembered of the oldest. Until the first, the place for that holds whatever malloc left.
bool gc_is_collecting_any(const Runtime *runtime, const Memory *memory) {
    for (uint32_t i = 0; i < runtime->generation_count; i++) {
        if (gc_is_collecting(runtime, memory, i))
            return true;
    }
    for (uint32_t i = 0; runtime->generation_count > 1 && i < runtime->capability_count; i++) {
        uint64_t saved =
            remembered_list(memory, runtime->capabilities[i] + CAPABILITY_SAVED_REMEMBERED,
                            runtime->generation_count - 1);
        uint64_t start;
        if (saved && memory_word(memory, saved, &start) && start == described_block(saved))
            return true;
    }
    return false;
}
