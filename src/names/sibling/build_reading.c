#include "names/modules/binding_tags.h"
#include "names/sibling/code_match.h"

// A constant, or an address, in a binding's code.
typedef struct {
    uint64_t meaning; // the constant, or a hash of the string at the address; otherwise 0
    uint64_t number;
} CodeOperand;

typedef struct {
    const Binary *binary;
    GArray *operands;
} Contents;

static void note_contents(void *context, uint64_t address, const Outline *outline) {
    const Contents *contents = context;
    if (outline->constant && !outline->is_bookkeeping)
        g_array_append_vals(contents->operands,
                            (&(CodeOperand){outline->constant, outline->constant}), 1);
    for (size_t i = 0; i < outline->address_count && !outline->is_jump; i++) {
        CodeOperand operand = {constant_string_hash(contents->binary, outline->addresses[i]),
                               outline->addresses[i]};
        g_array_append_val(contents->operands, operand);
    }
}

static void list_operands(const Build *build, const BuildBinding *binding, GArray *operands) {
    g_array_set_size(operands, 0);
    for (uint32_t i = 0; i < binding->member_count; i++) {
        const Procedure *member = build_member(build, binding, i);
        if (member->type >= TYPE_FUN)
            procedure_visit(build->index, member, note_contents,
                            &(Contents){build->index->binary, operands});
    }
}

// Of the set of meanings, since a flag may make GHC repeat a block or put it elsewhere.
static uint64_t hash_contents(const Build *build, const BuildBinding *binding, GArray *operands) {
    list_operands(build, binding, operands);
    g_array_sort(operands, compare_leading_key);
    uint64_t hash = 0;
    uint64_t last = 0;
    for (guint i = 0; i < operands->len; i++) {
        uint64_t meaning = g_array_index(operands, CodeOperand, i).meaning;
        hash = meaning == last ? hash : hash_mix(hash, meaning);
        last = meaning;
    }
    return hash;
}

static bool all_occur_in(const GArray *operands, const GArray *others) {
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < others->len; i++) {
        g_hash_table_add(known, as_key(g_array_index(others, CodeOperand, i).meaning));
        g_hash_table_add(known, as_key(g_array_index(others, CodeOperand, i).number));
    }
    for (guint i = 0; i < operands->len; i++) {
        CodeOperand operand = g_array_index(operands, CodeOperand, i);
        if (operand.meaning && !g_hash_table_contains(known, as_key(operand.meaning)) &&
            !g_hash_table_contains(known, as_key(operand.number)))
            return false;
    }
    return true;
}

// A constant such as 5000000 can pass for an address, in one build or in both, and what lies there
// differs. So where the hashes disagree, an operand may also be matched by its bare number.
bool builds_have_same_contents(const Build *original, const BuildBinding *binding,
                               const Build *rebuilt, const BuildBinding *partner) {
    if (binding->content_hash == partner->content_hash)
        return true;
    g_autoptr(GArray) own = g_array_new(false, false, sizeof(CodeOperand));
    g_autoptr(GArray) other = g_array_new(false, false, sizeof(CodeOperand));
    list_operands(original, binding, own);
    list_operands(rebuilt, partner, other);
    return all_occur_in(own, other) && all_occur_in(other, own);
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
        procedure = procedure_entered_at(&build->table, pointers_read(pointers, untag(address)));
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
    g_autoptr(GArray) operands = g_array_new(false, false, sizeof(CodeOperand));
    for (uint32_t i = 0; i < build.bindings->len; i++) {
        list_callees(&build, pointers, i, last_caller);
        build_binding(&build, i)->content_hash =
            hash_contents(&build, build_binding(&build, i), operands);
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
