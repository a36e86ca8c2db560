// A module's code is contiguous, and mostly refers to itself. So between the anchors of two
// modules, the boundary is taken to be where the fewest references cross.
#include "names/module_guesses.h"

#include "binary/references.h"
#include "names/module_anchors.h"
#include "rts/info_table.h"

#define GRAIN_BYTES 32
#define LARGEST_GAP (16 * MIB)
// How far into the two modules references are followed.
#define MARGIN_BYTES (256 * KIB)

// Consecutive anchors of one module.
typedef struct {
    const ModuleAnchor *first;
    const ModuleAnchor *last;
} Run;

static bool is_procedure_or_return(const Binary *binary, uint64_t address) {
    Memory memory = binary_memory(binary);
    return info_is_entry(binary, address) || info_frame_shape(&memory, address).type;
}

static uint64_t weakest_place(const Binary *binary, Extent both, Extent gap) {
    size_t grains = (gap.end - gap.start) / GRAIN_BYTES + 1;
    g_autofree int32_t *changes = g_new0(int32_t, grains + 1);
    g_autoptr(GArray) references = g_array_new(false, false, sizeof(Reference));
    references_scan(binary, both, references);
    for (guint i = 0; i < references->len; i++) {
        Reference reference = g_array_index(references, Reference, i);
        uint64_t low = MAX(MIN(reference.site, reference.target), gap.start);
        uint64_t high = MIN(MAX(reference.site, reference.target), gap.end);
        if (low >= high || !extent_holds(both, reference.target) ||
            !is_procedure_or_return(binary, reference.target))
            continue;
        changes[(low - gap.start + GRAIN_BYTES - 1) / GRAIN_BYTES]++;
        changes[(high - gap.start) / GRAIN_BYTES + 1]--;
    }
    size_t best = 0;
    for (size_t i = 1; i < grains; i++) {
        changes[i] += changes[i - 1];
        best = changes[i] <= changes[best] ? i : best;
    }
    return gap.start + best * GRAIN_BYTES;
}

// `start` is where the lower module begins.
static uint64_t boundary_between(const Binary *binary, uint64_t start, Run lower, Run upper) {
    Extent gap = {lower.last->address, upper.first->address};
    if (lower.last->kind == ANCHOR_END || gap.end - gap.start > LARGEST_GAP)
        return gap.start;
    Extent both = {MAX(start, gap.start - MIN(MARGIN_BYTES, gap.start)),
                   MIN(upper.last->address + GRAIN_BYTES, gap.end + MARGIN_BYTES)};
    return weakest_place(binary, both, gap);
}

static Run run_from(const ModuleAnchor *first, const ModuleAnchor *end) {
    Run run = {first, first};
    while (run.last + 1 < end && run.last[1].module == first->module)
        run.last++;
    return run;
}

void module_guesses_make(const Binary *binary, const RtsLayout *layout, NameList *out) {
    g_autoptr(ModuleAnchors) found = module_anchors_find(binary, layout);
    if (found->anchors->len == 0)
        return;
    const ModuleAnchor *end = (const ModuleAnchor *)found->anchors->data + found->anchors->len;
    uint64_t start = binary_section(binary, ".text").address;
    for (Run run = run_from((const ModuleAnchor *)found->anchors->data, end), next; run.first;
         run = next) {
        next = run.last + 1 < end ? run_from(run.last + 1, end) : (Run){0};
        uint64_t boundary =
            next.first ? boundary_between(binary, start, run, next) : run.last->address;
        if (start < boundary)
            name_list_add_module(out, (Extent){start, boundary}, run.last->unit, run.last->module,
                                 true);
        start = MAX(start, boundary);
    }
    binary_release_pages(binary);
}
