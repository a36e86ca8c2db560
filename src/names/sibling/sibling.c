#include "names/sibling/sibling.h"

#include "names/location_names.h"
#include "names/sibling/code_match.h"
#include "names/sources/symbol_names.h"
#include "profile/amounts.h"

// Of the functions that a flag describes. It may change a few of GHC's decisions, and a parallel
// build is not quite repeatable, so a true sibling of a large program differs a little.
#define TOLERATED_DIFFERENT_PERCENT 1
#define TOLERATED_ADDITIONAL_PERCENT 3

// One procedure of the original, and what stands for it in the sibling.
typedef struct {
    Extent code; // from its entry
    Extent partner;
    bool is_same_code; // otherwise `partner` may be only the top-level binding
} Pair;

struct Sibling {
    NameSources sources;
    char *path;
    bool is_identical; // all code lies at the same addresses
    GArray *pairs;
    GHashTable *c_functions; // of the sibling, by hash: their start, or 0 if ambiguous
    SiblingScore score;
};

typedef struct {
    uint64_t address;
    size_t position;
} InstructionCursor;

static bool is_described(const NameSources *sources, const Build *build,
                         const BuildBinding *binding) {
    for (uint32_t i = 0; i < binding->member_count; i++) {
        uint64_t entry = build_member(build, binding, i)->entry;
        const Symbol *symbol = symbol_of_procedure(sources->symbols, build->index, entry);
        IpeEntry unused;
        if ((symbol && symbol_is_exposed(symbol)) || ipe_map_find(sources->ipe, entry, &unused) ||
            (sources->dwarf && dwarf_names_cover_haskell(sources->dwarf, entry)))
            return true;
    }
    return false;
}

static bool may_have_changed_code(const Binary *binary) {
    g_autoptr(IpeMap) map = ipe_map_read(binary);
    return ipe_map_size(map) > 0 || binary_section(binary, ".debug_frame").handle;
}

// Takes the partner from each function that has changed, so that it gets no name. With -g, GHC
// merges fewer equal bindings, so a further copy of one is nothing new.
static SiblingScore score(const NameSources *sources, const Build *original, const Build *rebuilt) {
    SiblingScore score = {0};
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0; i < original->bindings->len; i++)
        g_hash_table_add(known, as_key(build_binding(original, i)->code_hash));
    bool code_must_agree = !may_have_changed_code(original->index->binary) &&
                           !may_have_changed_code(rebuilt->index->binary);
    for (uint32_t i = 0; i < rebuilt->bindings->len; i++) {
        const BuildBinding *binding = build_binding(rebuilt, i);
        BuildBinding *partner =
            binding->partner == NO_PROCEDURE ? NULL : build_binding(original, binding->partner);
        bool is_same_code = partner && partner->code_hash == binding->code_hash;
        bool is_paired = partner &&
                         builds_have_same_contents(original, partner, rebuilt, binding) &&
                         (is_same_code || !code_must_agree);
        if (partner && !is_paired)
            partner->partner = NO_PROCEDURE;
        score.additional += !partner && !g_hash_table_contains(known, as_key(binding->code_hash));
        if (!is_described(sources, rebuilt, binding))
            continue;
        score.described++;
        score.paired += is_paired;
        score.same_code += is_paired && is_same_code;
    }
    for (uint32_t i = 0; i < original->bindings->len; i++)
        score.different += build_binding(original, i)->partner == NO_PROCEDURE;
    return score;
}

static GArray *list_pairs(const Build *original, const Build *rebuilt) {
    GArray *pairs = g_array_new(false, false, sizeof(Pair));
    for (uint32_t i = 0; i < original->table.procedures->len; i++) {
        uint32_t binding = build_binding(original, original->binding_of[i])->partner;
        if (binding == NO_PROCEDURE)
            continue;
        uint32_t index = builds_pair_procedure(original, rebuilt, i);
        const Procedure *own = procedure_at(&original->table, i);
        const Procedure *other = procedure_at(
            &rebuilt->table,
            index == NO_PROCEDURE ? build_binding(rebuilt, binding)->procedure : index);
        Pair pair = {{own->entry, own->end},
                     {other->entry, other->end},
                     index != NO_PROCEDURE && own->code_hash == other->code_hash};
        g_array_append_val(pairs, pair);
    }
    return pairs;
}

static bool have_identical_code(const Binary *a, const Binary *b) {
    Section first = binary_section(a, ".text");
    Section second = binary_section(b, ".text");
    return first.address == second.address && first.bytes.size == second.bytes.size &&
           first.bytes.size > 0 &&
           memcmp(first.bytes.data, second.bytes.data, first.bytes.size) == 0;
}

Sibling *sibling_create(const CodeIndex *original, CodeIndex *rebuilt, const char *path) {
    Sibling *sibling = g_new(Sibling, 1);
    *sibling = (Sibling){
        {rebuilt}, g_strdup(path), have_identical_code(original->binary, rebuilt->binary)};
    g_auto(Build) first = build_read(original);
    g_auto(Build) second = build_read(rebuilt);
    builds_pair(&first, &second);
    name_sources_load_all(&sibling->sources);
    sibling->score = score(&sibling->sources, &first, &second);
    sibling->pairs = list_pairs(&first, &second);
    return sibling;
}

void sibling_destroy(Sibling *sibling) {
    if (!sibling)
        return;
    CodeIndex *index = sibling->sources.index;
    name_sources_clear(&sibling->sources);
    code_index_destroy(index);
    g_free(sibling->path);
    g_array_unref(sibling->pairs);
    g_clear_pointer(&sibling->c_functions, g_hash_table_unref);
    g_free(sibling);
}

SiblingScore sibling_score(const Sibling *sibling) {
    return sibling->score;
}

bool sibling_is_same_revision(const Sibling *sibling) {
    SiblingScore score = sibling->score;
    return 100 * score.different <= TOLERATED_DIFFERENT_PERCENT * score.described &&
           100 * score.additional <= TOLERATED_ADDITIONAL_PERCENT * score.described;
}

char *sibling_describe(const Sibling *sibling) {
    SiblingScore score = sibling->score;
    if (score.described == 0)
        return g_strdup_printf("%s has the same code, but names only what is exported",
                               sibling->path);
    g_autofree char *doubt =
        score.different ? g_strdup_printf("; functions that differ, and get no name from it: %s. "
                                          "Check that it is the same revision",
                                          spell_count(score.different).text)
                        : NULL;
    return g_strdup_printf(
        "%s matched %.1f%% of the %s functions that it describes, %.1f%% with the same code%s",
        sibling->path, percent_of(score.paired, score.described), spell_count(score.described).text,
        percent_of(score.same_code, score.described), or_empty(doubt));
}

static void count_up_to(void *context, uint64_t address, const Outline *outline) {
    InstructionCursor *cursor = context;
    cursor->position += address <= cursor->address;
}

static void count_down(void *context, uint64_t address, const Outline *outline) {
    InstructionCursor *cursor = context;
    if (cursor->position > 0 && --cursor->position == 0)
        cursor->address = address;
}

// Equal code may differ in the sizes of its jumps, so instructions are counted and not bytes.
static uint64_t same_instruction(const Sibling *sibling, const CodeIndex *original,
                                 const Pair *pair, uint64_t address) {
    InstructionCursor cursor = {address};
    procedure_visit(original, &(Procedure){.entry = pair->code.start, .end = pair->code.end},
                    count_up_to, &cursor);
    cursor.address = pair->partner.start;
    procedure_visit(sibling->sources.index,
                    &(Procedure){.entry = pair->partner.start, .end = pair->partner.end},
                    count_down, &cursor);
    return cursor.address;
}

static void add_to_hash(void *hash, uint64_t address, const Outline *outline) {
    *(uint64_t *)hash = hash_mix(*(uint64_t *)hash, outline->shape);
}

static uint64_t hash_c_function(const CodeIndex *index, Extent function) {
    uint64_t hash = function.end - function.start;
    procedure_visit(index, &(Procedure){.entry = function.start, .end = function.end}, add_to_hash,
                    &hash);
    return hash;
}

// The runtime's C, and that of libraries, is the same in both builds. 0 if it is not found.
static uint64_t find_c_code(Sibling *sibling, const CodeIndex *original, uint64_t address) {
    const CodeIndex *index = sibling->sources.index;
    if (!sibling->c_functions) {
        sibling->c_functions = g_hash_table_new(NULL, NULL);
        for (guint i = 0; i < index->functions->len; i++) {
            Extent function = g_array_index(index->functions, Extent, i);
            void *key = as_key(hash_c_function(index, function));
            g_hash_table_insert(
                sibling->c_functions, key,
                g_hash_table_contains(sibling->c_functions, key) ? NULL : as_key(function.start));
        }
    }
    const Extent *function = functions_covering(original->functions, address);
    uint64_t start = function
                         ? GPOINTER_TO_SIZE(g_hash_table_lookup(
                               sibling->c_functions, as_key(hash_c_function(original, *function))))
                         : 0;
    return start ? start + (address - function->start) : 0;
}

static Location *locate(Sibling *sibling, const Location *like, uint64_t address) {
    Location *location =
        location_create_at(sibling->sources.index, like->file, address, like->is_stg);
    location_name(&sibling->sources, location, false);
    return location;
}

Location *sibling_locate(Sibling *sibling, const CodeIndex *original, const Location *location) {
    uint64_t address = binary_base(original->binary) + location->offset;
    if (sibling->is_identical || !location->is_stg) {
        address = sibling->is_identical ? address : find_c_code(sibling, original, address);
        return address ? locate(sibling, location, address) : NULL;
    }
    size_t below = count_at_or_below(sibling->pairs, address);
    const Pair *pair = below > 0 ? &g_array_index(sibling->pairs, Pair, below - 1) : NULL;
    if (!pair || address >= pair->code.end)
        return NULL;
    if (pair->is_same_code)
        return locate(sibling, location, same_instruction(sibling, original, pair, address));
    // The runtime's Cmm has functions with no table, so only equal code tells which one this is.
    if (code_index_in_runtime(original, address, true))
        return NULL;
    Location *found = locate(sibling, location, pair->partner.start);
    text_replace(&found->frames[0].source, NULL);
    found->frames[0].line = found->frames[0].column = 0;
    return found;
}
