// A module's code is contiguous, and mostly refers to itself. So between the anchors of two
// modules, the boundary lies where the fewest references cross. Where several places are equally
// good, the code between them may be either module's, or that of a third which has no anchor:
//
//   anchor of A ... | first good place ... last good place | ... anchor of B
//          A        |               doubtful               |        B
//
// Places are counted in top-level bindings: place N is the boundary just below binding N.
#include "names/modules/module_guesses.h"

#include "binary/references.h"
#include "names/modules/module_anchors.h"
#include "rts/files/procedures.h"
#include "rts/info_table.h"

#define SCANNED_AT_ONCE MIB
// No module is larger, so a longer reference need not be looked at.
#define LONGEST_REFERENCE (16 * MIB)

// Consecutive anchors of one module. Its code surely fills the places from `first` to `last`.
typedef struct {
    uint64_t first;
    uint64_t last;
    const ModuleAnchor *anchor; // the last
} Run;

typedef struct {
    const Binary *binary;
    const ModuleAnchors *found;
    Extent text;
    bool records_come_early;
    GArray *ends; // of each top-level binding's code
    GArray *runs;
    // For each binding: how many bindings away its furthest user is, and the furthest that it uses.
    uint32_t *reach_up;
    uint32_t *reach_down;
    int32_t *crossings; // for each place
} Guesser;

// A binding's own procedure is its last, so it ends where any other entry follows.
static GArray *find_binding_ends(const Binary *binary, Extent text) {
    GArray *ends = g_array_new(false, false, sizeof(uint64_t));
    uint64_t first = text.start + -text.start % WORD + WORD;
    Bytes bytes = binary_from(binary, first - WORD);
    uint64_t top_level = 0;
    for (size_t at = 0; at + WORD <= bytes.size && first + at < text.end; at += WORD) {
        uint32_t type = load_u32(bytes.data + at);
        uint64_t entry = first + at;
        if (type == 0 || type > TYPE_THUNK_SELECTOR || !info_is_entry(binary, entry) ||
            info_is_entry(binary, entry + WORD) ||
            info_is_entry(binary, entry + 2 * (uint64_t)WORD))
            continue;
        uint64_t table = entry - 2 * (uint64_t)WORD;
        if (top_level)
            g_array_append_val(ends, table);
        top_level = type_is_top_level(type) ? entry : 0;
    }
    g_array_append_val(ends, text.end);
    return ends;
}

static uint64_t binding_at(const Guesser *guesser, uint64_t address) {
    return MIN(count_at_or_below(guesser->ends, address), guesser->ends->len - 1);
}

static GArray *find_runs(const Guesser *guesser) {
    GArray *runs = g_array_new(false, false, sizeof(Run));
    const GArray *anchors = guesser->found->anchors;
    for (guint i = 0; i < anchors->len; i++) {
        const ModuleAnchor *anchor = &g_array_index(anchors, ModuleAnchor, i);
        Run *run = runs->len > 0 ? &g_array_index(runs, Run, runs->len - 1) : NULL;
        uint64_t first = MAX(binding_at(guesser, anchor->address), run ? run->last : 0);
        uint64_t last = MAX(binding_at(guesser, anchor->address) + !anchor->is_below, first);
        if (run && run->anchor->module == anchor->module)
            *run = (Run){run->first, last, anchor};
        else
            g_array_append_vals(runs, (&(Run){first, last, anchor}), 1);
    }
    return runs;
}

// GHC puts a binding above those that it refers to. A reference that goes the other way, or that
// passes the anchors of two modules, says nothing about the boundaries.
static void count_reference(const Guesser *guesser, uint64_t site, uint64_t target) {
    uint64_t upper = binding_at(guesser, site);
    uint64_t lower = binding_at(guesser, target);
    size_t runs_below = count_at_or_below(guesser->runs, upper);
    if (lower >= upper ||
        (runs_below > 1 && g_array_index(guesser->runs, Run, runs_below - 2).last > lower))
        return;
    guesser->reach_up[lower] = MAX(guesser->reach_up[lower], (uint32_t)(upper - lower));
    guesser->reach_down[upper] = MAX(guesser->reach_down[upper], (uint32_t)(upper - lower));
}

// Static data lies in the order of the code, so it is where the closure at or above it is.
static uint64_t code_beside(const Guesser *guesser, uint64_t data) {
    const GArray *closures = guesser->found->closures;
    size_t below = count_at_or_below(closures, data);
    return below > 0 && below < closures->len
               ? g_array_index(closures, StaticClosure, below - 1).code
               : 0;
}

static bool is_function_closure(const Guesser *guesser, uint64_t data) {
    const GArray *closures = guesser->found->closures;
    size_t below = count_at_or_below(closures, data);
    return below > 0 && data - g_array_index(closures, StaticClosure, below - 1).address < WORD;
}

static void count_references_in_code(const Guesser *guesser) {
    g_autoptr(GArray) references = g_array_new(false, false, sizeof(Reference));
    for (uint64_t at = guesser->text.start; at < guesser->text.end; at += SCANNED_AT_ONCE) {
        references_scan(guesser->binary, (Extent){at, MIN(at + SCANNED_AT_ONCE, guesser->text.end)},
                        g_array_set_size(references, 0));
        for (guint i = 0; i < references->len; i++) {
            Reference reference = g_array_index(references, Reference, i);
            if (reference.target >= guesser->text.end &&
                is_function_closure(guesser, reference.target))
                count_reference(guesser, reference.site, code_beside(guesser, reference.target));
            else if (reference.site - reference.target < LONGEST_REFERENCE &&
                     reference.target % WORD == 0 &&
                     info_is_entry(guesser->binary, reference.target))
                count_reference(guesser, reference.site, reference.target);
        }
    }
}

// The fields of dictionaries and of other constructors, and SRTs.
static void count_references_in_data(const Guesser *guesser) {
    const GArray *closures = guesser->found->closures;
    for (guint i = 0; i + 1 < closures->len; i++) {
        const StaticClosure *closure = &g_array_index(closures, StaticClosure, i);
        for (uint64_t at = closure->address + WORD;
             at < closure[1].address && at - closure->address < LONGEST_REFERENCE; at += WORD) {
            uint64_t target = pointers_read(guesser->found->pointers, at);
            if (target >= guesser->text.end && target < closure->address &&
                is_function_closure(guesser, target))
                count_reference(guesser, closure->code, code_beside(guesser, target));
        }
    }
}

// One function may use many of another module's, or many use one. Either is a thin link, so a
// place counts the users above it or the used below it, whichever are fewer.
static void count_crossings(const Guesser *guesser) {
    guint count = guesser->ends->len;
    g_autofree int32_t *used = g_new0(int32_t, count + 1);
    g_autofree int32_t *users = g_new0(int32_t, count + 1);
    for (guint i = 0; i < count; i++) {
        used[i + 1]++;
        used[i + 1 + guesser->reach_up[i]]--;
        users[i + 1 - guesser->reach_down[i]]++;
        users[i + 1]--;
    }
    for (guint place = 1; place <= count; place++) {
        used[place] += used[place - 1];
        users[place] += users[place - 1];
        guesser->crossings[place] = MIN(used[place], users[place]);
    }
}

static void add_span(const Guesser *guesser, uint64_t first, uint64_t last,
                     const ModuleAnchor *anchor, bool is_doubtful, NameList *out) {
    if (first >= last)
        return;
    g_autofree char *marked = g_strdup_printf("%c%s", DOUBTFUL_MODULE_MARK, anchor->module);
    Extent code = {first ? g_array_index(guesser->ends, uint64_t, first - 1) : guesser->text.start,
                   g_array_index(guesser->ends, uint64_t, last - 1)};
    name_list_add_module(out, code, anchor->unit, is_doubtful ? marked : anchor->module, true);
}

static bool is_programs_own(const Run *run) {
    return strcmp(run->anchor->unit, "main") == 0;
}

// The true boundary is crossed too if the upper module imports the lower. A program's own modules
// are linked in the order of their imports, so there that is the rule.
static int32_t tolerated_crossings(const Run *upper) {
    return is_programs_own(upper) ? 3 : 1;
}

// The last place in a range at which the fewest references cross.
static uint64_t best_place(const Guesser *guesser, Extent places) {
    uint64_t best = places.start;
    for (uint64_t place = places.start; place <= places.end; place++)
        best = guesser->crossings[place] <= guesser->crossings[best] ? place : best;
    return best;
}

// The first and the last place between two runs that is nearly as good as the best.
static Extent good_places(const Guesser *guesser, const Run *lower, const Run *upper) {
    Extent good = {lower->last, upper->first};
    bool has_ended = lower->anchor->kind == ANCHOR_END;
    bool is_no_third = lower->anchor->has_all_records && upper->anchor->has_all_records;
    if (has_ended && is_no_third)
        return (Extent){good.start, good.start};
    int32_t allowed = guesser->crossings[best_place(guesser, good)] +
                      (has_ended ? 0 : tolerated_crossings(upper));
    // Where records come early, little but the code for its own types lies below a module's.
    bool may_start_at_record =
        guesser->records_come_early && !has_ended && upper->anchor->kind != ANCHOR_END;
    if (may_start_at_record && is_no_third && is_programs_own(upper) &&
        guesser->crossings[good.end] <= allowed)
        return (Extent){good.end, good.end};
    while (!has_ended && guesser->crossings[good.start] > allowed)
        good.start++;
    while (!may_start_at_record && guesser->crossings[good.end] > allowed)
        good.end--;
    return good;
}

static void add_spans(const Guesser *guesser, NameList *out) {
    uint64_t start = 0;
    for (guint i = 0; i < guesser->runs->len; i++) {
        const Run *run = &g_array_index(guesser->runs, Run, i);
        if (i + 1 == guesser->runs->len) {
            add_span(guesser, start, run->last, run->anchor, false, out);
            return;
        }
        Extent good = good_places(guesser, run, run + 1);
        add_span(guesser, start, good.start, run->anchor, false, out);
        uint64_t best = run->anchor->kind == ANCHOR_END ? good.start : best_place(guesser, good);
        add_span(guesser, good.start, best, run->anchor, true, out);
        add_span(guesser, best, good.end, run[1].anchor, true, out);
        start = good.end;
    }
}

void module_guesses_make(const Binary *binary, const RtsLayout *layout, NameList *out) {
    g_autoptr(ModuleAnchors) found = module_anchors_find(binary);
    Section text = binary_section(binary, ".text");
    Guesser guesser = {binary,
                       found,
                       {text.address, text.address + text.bytes.size},
                       layout->module_records_come_early};
    g_autoptr(GArray) ends = guesser.ends = find_binding_ends(binary, guesser.text);
    G_GNUC_UNUSED g_autoptr(GArray) runs = guesser.runs = find_runs(&guesser);
    G_GNUC_UNUSED g_autofree int32_t *crossings = guesser.crossings =
        g_new0(int32_t, ends->len + 1);
    G_GNUC_UNUSED g_autofree uint32_t *reach_up = guesser.reach_up = g_new0(uint32_t, ends->len);
    G_GNUC_UNUSED g_autofree uint32_t *reach_down = guesser.reach_down =
        g_new0(uint32_t, ends->len);
    count_references_in_code(&guesser);
    count_references_in_data(&guesser);
    count_crossings(&guesser);
    add_spans(&guesser, out);
    binary_release_pages(binary);
}
