#include "names/binding_tags.h"
#include "names/code_match.h"

#define POINTER_TAG_BITS ((uint64_t)7)

typedef struct {
    const Binary *binary;
    GArray *values;
} Contents;

static void note_contents(void *context, uint64_t address, const Outline *outline) {
    const Contents *contents = context;
    if (outline->constant && !outline->is_bookkeeping)
        g_array_append_val(contents->values, outline->constant);
    for (size_t i = 0; i < outline->address_count && !outline->is_jump; i++) {
        uint64_t hash = constant_string_hash(contents->binary, outline->addresses[i]);
        if (hash)
            g_array_append_val(contents->values, hash);
    }
}

// Of the set of values, since a flag may make GHC repeat a block or put it elsewhere.
static uint64_t hash_contents(const Build *build, const BuildBinding *binding, GArray *values) {
    g_array_set_size(values, 0);
    for (uint32_t i = 0; i < binding->member_count; i++) {
        const Procedure *member = build_member(build, binding, i);
        if (member->type >= TYPE_FUNCTION)
            procedure_visit(build->index, member, note_contents,
                            &(Contents){build->index->binary, values});
    }
    g_array_sort(values, compare_leading_key);
    uint64_t hash = 0;
    for (guint i = 0; i < values->len; i++) {
        if (i == 0 || g_array_index(values, uint64_t, i) != g_array_index(values, uint64_t, i - 1))
            hash = hash_mix(hash, g_array_index(values, uint64_t, i));
    }
    return hash;
}

static void list_bindings(Build *build) {
    const ProcedureTable *table = &build->table;
    guint count = table->procedures->len;
    for (uint32_t i = 0; i < count; i++) {
        const Procedure *procedure = procedure_at(table, i);
        if (procedure->top_level != i)
            continue;
        build->binding_of[i] = build->bindings->len;
        BuildBinding binding = {procedure->entry, .table_hash = procedure->table_hash,
                                .procedure = i, .partner = NO_PROCEDURE};
        g_array_append_val(build->bindings, binding);
    }
    for (uint32_t i = 0; i < count; i++) {
        build->binding_of[i] = build->binding_of[procedure_at(table, i)->top_level];
        BuildBinding *binding = build_binding(build, build->binding_of[i]);
        binding->member_count++;
        binding->code_hash += procedure_at(table, i)->code_hash;
        binding->shape_hash += procedure_at(table, i)->table_hash;
    }
    for (uint32_t i = 0, first = 0; i < build->bindings->len; i++) {
        build_binding(build, i)->first_member = first += build_binding(build, i)->member_count;
    }
    g_array_set_size(build->members, count);
    for (uint32_t i = count; i-- > 0;)
        g_array_index(build->members, uint32_t,
                      --build_binding(build, build->binding_of[i])->first_member) = i;
}

// Code names a function by its entry, or by its closure, whose first word is the entry.
static uint32_t binding_named_by(const Build *build, const Pointers *pointers, uint64_t address) {
    uint32_t procedure = procedure_entered_at(&build->table, address);
    if (procedure == NO_PROCEDURE && !binary_is_code(build->index->binary, address))
        procedure = procedure_entered_at(&build->table,
                                         pointers_read(pointers, address & ~POINTER_TAG_BITS));
    return procedure == NO_PROCEDURE ? NO_PROCEDURE : build->binding_of[procedure];
}

// `last_caller` keeps a binding from being listed twice for one caller.
static void list_callees(Build *build, const Pointers *pointers, uint32_t caller,
                         uint32_t *last_caller) {
    BuildBinding *binding = build_binding(build, caller);
    binding->first_callee = build->callees->len;
    last_caller[caller] = caller + 1;
    for (uint32_t i = 0; i < binding->member_count; i++) {
        const Procedure *member = build_member(build, binding, i);
        for (uint32_t j = 0; j < member->target_count; j++) {
            uint32_t callee =
                binding_named_by(build, pointers, procedure_targets(&build->table, member)[j]);
            if (callee == NO_PROCEDURE || last_caller[callee] == caller + 1)
                continue;
            last_caller[callee] = caller + 1;
            g_array_append_val(build->callees, callee);
        }
    }
    binding->callee_count = build->callees->len - binding->first_callee;
}

Build build_read(const CodeIndex *index) {
    Section text = binary_section(index->binary, ".text");
    Build build = {
        index,
        procedure_table_read(index, (Extent){text.address + WORD, text.address + text.bytes.size}),
        g_array_new(false, false, sizeof(BuildBinding)),
        g_array_new(false, false, sizeof(uint32_t)), g_array_new(false, false, sizeof(uint32_t))};
    build.binding_of = g_new(uint32_t, build.table.procedures->len);
    list_bindings(&build);
    g_autoptr(Pointers) pointers = pointers_create(index->binary);
    g_autofree uint32_t *last_caller = g_new0(uint32_t, build.bindings->len);
    g_autoptr(GArray) values = g_array_new(false, false, sizeof(uint64_t));
    for (uint32_t i = 0; i < build.bindings->len; i++) {
        list_callees(&build, pointers, i, last_caller);
        build_binding(&build, i)->content_hash =
            hash_contents(&build, build_binding(&build, i), values);
    }
    g_clear_pointer(&build.table.targets, g_array_unref);
    binary_release_pages(index->binary);
    return build;
}

void build_clear(Build *build) {
    procedure_table_clear(&build->table);
    g_clear_pointer(&build->bindings, g_array_unref);
    g_clear_pointer(&build->members, g_array_unref);
    g_clear_pointer(&build->callees, g_array_unref);
    g_clear_pointer(&build->binding_of, g_free);
}
