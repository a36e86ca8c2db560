// Equal code is not enough to pair two bindings: a program has thousands of equal small ones. Nor
// is it needed: -g and -finfo-table-map change the large ones. So pairing starts from code that is
// unique in both builds, and spreads from each pair in two ways:
//
//   along references   what two partners refer to is paired, where that is unambiguous
//   along the order    a module's bindings come in the same order in both builds
//
// The modules themselves may come in any order, as they do after `ghc -j`.
#include "names/sibling/code_match.h"

#define MAX_ROUNDS 16
#define AMBIGUOUS (NO_PROCEDURE - 1)

// Ways in which two bindings can be alike, the strictest first.
typedef enum { SAME_CODE, SAME_CONTENTS, SAME_SHAPE, SAME_TABLE, LIKENESS_COUNT } Likeness;

typedef struct {
    const Build *builds[2];
    GArray *pending; // bindings of the first build whose references have not been followed
    GArray *candidates[2];
    size_t pair_count;
} Matcher;

typedef struct {
    uint64_t key;
    uint32_t side;
    uint32_t binding;
} Keyed;

static uint64_t key_of(const BuildBinding *binding, Likeness likeness) {
    switch (likeness) {
    case SAME_CODE:
        return hash_mix(binding->code_hash, binding->content_hash);
    case SAME_CONTENTS:
        return hash_mix(binding->shape_hash, binding->content_hash);
    case SAME_SHAPE:
        return binding->shape_hash;
    default:
        return binding->table_hash;
    }
}

static BuildBinding *binding_at(const Matcher *matcher, size_t side, uint32_t index) {
    return build_binding(matcher->builds[side], index);
}

static bool is_free(const Matcher *matcher, size_t side, uint32_t index) {
    return index < matcher->builds[side]->bindings->len &&
           binding_at(matcher, side, index)->partner == NO_PROCEDURE;
}

static bool pair_if_alike(Matcher *matcher, uint32_t first, uint32_t second, Likeness likeness) {
    if (!is_free(matcher, 0, first) || !is_free(matcher, 1, second) ||
        key_of(binding_at(matcher, 0, first), likeness) !=
            key_of(binding_at(matcher, 1, second), likeness))
        return false;
    binding_at(matcher, 0, first)->partner = second;
    binding_at(matcher, 1, second)->partner = first;
    g_array_append_val(matcher->pending, first);
    matcher->pair_count++;
    return true;
}

// Among the candidates, pairs those that are like exactly one of the other side's, and like no
// other.
static void pair_unique(Matcher *matcher, Likeness likeness) {
    g_autoptr(GArray) keyed = g_array_new(false, false, sizeof(Keyed));
    for (uint32_t side = 0; side < 2; side++) {
        for (guint i = 0; i < matcher->candidates[side]->len; i++) {
            uint32_t index = g_array_index(matcher->candidates[side], uint32_t, i);
            if (is_free(matcher, side, index))
                g_array_append_vals(
                    keyed,
                    (&(Keyed){key_of(binding_at(matcher, side, index), likeness), side, index}), 1);
        }
    }
    g_array_sort(keyed, compare_leading_key); // stable, so the first side stays first
    const Keyed *all = (const Keyed *)keyed->data;
    for (guint start = 0, end = 0; start < keyed->len; start = end) {
        while (end < keyed->len && all[end].key == all[start].key)
            end++;
        if (end - start == 2 && all[start].side != all[start + 1].side)
            pair_if_alike(matcher, all[start].binding, all[start + 1].binding, likeness);
    }
}

static void choose_range(Matcher *matcher, size_t side, uint32_t start, uint32_t end) {
    g_array_set_size(matcher->candidates[side], 0);
    for (uint32_t index = start; index < end; index++) {
        if (is_free(matcher, side, index))
            g_array_append_val(matcher->candidates[side], index);
    }
}

static const uint32_t *callees_of(const Matcher *matcher, size_t side,
                                  const BuildBinding *binding) {
    return &g_array_index(matcher->builds[side]->callees, uint32_t, binding->first_callee);
}

static void follow_references(Matcher *matcher, uint32_t index) {
    const BuildBinding *callers[2] = {binding_at(matcher, 0, index)};
    callers[1] = binding_at(matcher, 1, callers[0]->partner);
    bool is_same = callers[0]->code_hash == callers[1]->code_hash &&
                   callers[0]->callee_count == callers[1]->callee_count;
    for (uint32_t i = 0; is_same && i < callers[0]->callee_count; i++)
        pair_if_alike(matcher, callees_of(matcher, 0, callers[0])[i],
                      callees_of(matcher, 1, callers[1])[i], SAME_TABLE);
    for (size_t side = 0; side < 2; side++) {
        g_array_set_size(matcher->candidates[side], 0);
        for (uint32_t i = 0; i < callers[side]->callee_count; i++) {
            if (is_free(matcher, side, callees_of(matcher, side, callers[side])[i]))
                g_array_append_val(matcher->candidates[side],
                                   callees_of(matcher, side, callers[side])[i]);
        }
    }
    for (Likeness likeness = 0; likeness < SAME_TABLE && matcher->candidates[0]->len > 0;
         likeness++)
        pair_unique(matcher, likeness);
}

static void follow_all_references(Matcher *matcher) {
    for (guint i = 0; i < matcher->pending->len; i++)
        follow_references(matcher, g_array_index(matcher->pending, uint32_t, i));
    g_array_set_size(matcher->pending, 0);
}

// The unpaired bindings from `start` up to `end` of the first build lie between two paired ones.
static void fill_gap(Matcher *matcher, uint32_t start, uint32_t end, Likeness likeness) {
    uint32_t count = matcher->builds[0]->bindings->len;
    uint32_t other_start = start > 0 ? binding_at(matcher, 0, start - 1)->partner + 1 : 0;
    uint32_t other_end =
        end < count ? binding_at(matcher, 0, end)->partner : matcher->builds[1]->bindings->len;
    uint32_t free_end = other_start;
    while (free_end < other_end && is_free(matcher, 1, free_end))
        free_end++;
    bool is_enclosed = free_end == other_end;
    if (is_enclosed) {
        choose_range(matcher, 0, start, end);
        choose_range(matcher, 1, other_start, other_end);
        pair_unique(matcher, likeness);
    }
    if (likeness > SAME_CONTENTS && !(is_enclosed && other_end - other_start == end - start))
        return;
    while (start < end && pair_if_alike(matcher, start, other_start, likeness)) {
        start++;
        other_start++;
    }
    while (start < end && pair_if_alike(matcher, end - 1, other_end - 1, likeness)) {
        end--;
        other_end--;
    }
}

static void fill_gaps(Matcher *matcher, Likeness likeness) {
    uint32_t count = matcher->builds[0]->bindings->len;
    for (uint32_t start = 0, end = 0; start < count; start = end + 1) {
        for (end = start; is_free(matcher, 0, end);)
            end++;
        if (start < end)
            fill_gap(matcher, start, end, likeness);
    }
}

void builds_pair(const Build *original, const Build *rebuilt) {
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GArray) first = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GArray) second = g_array_new(false, false, sizeof(uint32_t));
    Matcher matcher = {{original, rebuilt}, pending, {first, second}};
    for (Likeness likeness = 0; likeness < LIKENESS_COUNT; likeness++) {
        for (size_t round = 0, before = SIZE_MAX;
             round < MAX_ROUNDS && before != matcher.pair_count; round++) {
            before = matcher.pair_count;
            if (likeness <= SAME_CONTENTS && round == 0) {
                choose_range(&matcher, 0, 0, original->bindings->len);
                choose_range(&matcher, 1, 0, rebuilt->bindings->len);
                pair_unique(&matcher, likeness);
            }
            follow_all_references(&matcher);
            fill_gaps(&matcher, likeness);
        }
    }
}

// Its position among the binding's procedures with this code, if there is just one.
static uint32_t only_member_with(const Build *build, const BuildBinding *binding,
                                 uint64_t code_hash) {
    uint32_t found = NO_PROCEDURE;
    for (uint32_t i = 0; i < binding->member_count; i++) {
        if (build_member(build, binding, i)->code_hash == code_hash)
            found = found == NO_PROCEDURE ? i : AMBIGUOUS;
    }
    return found;
}

uint32_t builds_pair_procedure(const Build *original, const Build *rebuilt, uint32_t procedure) {
    const BuildBinding *own = build_binding(original, original->binding_of[procedure]);
    if (own->partner == NO_PROCEDURE)
        return NO_PROCEDURE;
    const BuildBinding *other = build_binding(rebuilt, own->partner);
    if (procedure == own->procedure)
        return other->procedure;
    const Procedure *wanted = procedure_at(&original->table, procedure);
    uint32_t position = only_member_with(original, own, wanted->code_hash) < AMBIGUOUS
                            ? only_member_with(rebuilt, other, wanted->code_hash)
                            : NO_PROCEDURE;
    // Otherwise by position, if all the tables come in the same order.
    for (uint32_t i = 0, same = NO_PROCEDURE;
         position >= AMBIGUOUS && own->member_count == other->member_count && i < own->member_count;
         i++) {
        if (build_member(original, own, i)->table_hash !=
            build_member(rebuilt, other, i)->table_hash)
            break;
        same = build_member(original, own, i) == wanted ? i : same;
        position = i + 1 == own->member_count ? same : position;
    }
    return position < AMBIGUOUS
               ? g_array_index(rebuilt->members, uint32_t, other->first_member + position)
               : NO_PROCEDURE;
}
