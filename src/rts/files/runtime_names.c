// The runtime differs with GHC's version, the way and the C compiler, so its bytes cannot be
// matched. What a function says, calls and is called by hardly changes, though. Each rule lists
// clues (see runtime_graph.h) that one function has and no other does. Rules are tried in order,
// and every name that is given becomes a clue to that function's neighbours.
// scripts/derive_runtime_rules.py chooses the rules, from runtimes that have their symbols.
#include "rts/files/runtime_names.h"

#include "rts/files/runtime_graph.h"

#define MAX_COPIES 2

// These hold on every CPU, and for more compilers, but leave more functions out.
static const RuntimeRule portable_rules[] = {
#include "runtime_rules.inc"
};

typedef struct {
    const GPtrArray *procedures;
    GHashTable *given; // how often each name has been
} Naming;

static size_t times_given(const Naming *naming, const char *name) {
    return GPOINTER_TO_SIZE(g_hash_table_lookup(naming->given, name));
}

static void give_name(Naming *naming, Procedure *procedure, const char *name) {
    procedure->name = name;
    g_hash_table_insert(naming->given, (char *)name, as_key(times_given(naming, name) + 1));
    for (guint i = 0; i < procedure->links->len; i++) {
        const Link *link = &g_array_index(procedure->links, Link, i);
        g_hash_table_add(link->neighbour->clues, g_strconcat(link->relation, " ", name, NULL));
    }
}

static bool has_clues(const Procedure *procedure, const RuntimeRule *rule, size_t may_lack) {
    for (size_t i = 0; i < MAX_RULE_CLUES && rule->clues[i]; i++) {
        if (!g_hash_table_contains(procedure->clues, rule->clues[i]) && may_lack-- == 0)
            return false;
    }
    return true;
}

// Returns whether it names a procedure. A rule that fits too many, or one that has another name,
// does not hold for this runtime.
static bool apply(Naming *naming, const RuntimeRule *rule, size_t may_lack) {
    g_autoptr(GPtrArray) unnamed = g_ptr_array_new();
    size_t fitting = 0;
    FOR_EACH (Procedure *, procedure, naming->procedures) {
        if (!has_clues(procedure, rule, may_lack))
            continue;
        if (++fitting > rule->copies ||
            (procedure->name && strcmp(procedure->name, rule->name) != 0))
            return false;
        if (!procedure->name)
            g_ptr_array_add(unnamed, procedure);
    }
    FOR_EACH (Procedure *, procedure, unnamed)
        give_name(naming, procedure, rule->name);
    return unnamed->len > 0;
}

static bool apply_all(Naming *naming, const RuntimeRule *rules, size_t count, bool spares_a_clue) {
    bool has_named = false;
    for (const RuntimeRule *rule = rules; rule < rules + count; rule++) {
        size_t given = times_given(naming, rule->name);
        if (spares_a_clue ? rule->has_spare && given == 0 : given < MAX_COPIES)
            has_named |= apply(naming, rule, spares_a_clue);
    }
    return has_named;
}

static bool apply_best(Naming *naming, const Machine *machine, bool spares_a_clue) {
    return apply_all(naming, machine->runtime_rules, machine->runtime_rule_count, spares_a_clue) ||
           apply_all(naming, portable_rules, G_N_ELEMENTS(portable_rules), spares_a_clue);
}

GArray *runtime_names_find(const Binary *binary, const GArray *functions,
                           const RuntimeCode *runtime) {
    g_autoptr(GPtrArray) procedures = runtime_graph_read(binary, functions, runtime);
    g_autoptr(GHashTable) given = g_hash_table_new(g_str_hash, g_str_equal);
    Naming naming = {procedures, given};
    // A shared runtime exports about half of its functions.
    g_autoptr(GArray) exported = symbols_read(binary);
    FOR_EACH (Procedure *, procedure, procedures) {
        const Symbol *symbol = symbols_at_or_below(exported, procedure->code.start);
        if (symbol && symbol->address == procedure->code.start)
            give_name(&naming, procedure, symbol->name);
    }
    // The debugging runtime is compiled without optimisation, and the rules were not made from it.
    bool has_rules = !runtime->way || !strstr(runtime->way, "_debug");
    while (has_rules && (apply_best(&naming, binary_machine(binary), false) ||
                         apply_best(&naming, binary_machine(binary), true)))
        continue;

    GArray *symbols = g_array_new(false, false, sizeof(Symbol));
    FOR_EACH (const Procedure *, procedure, procedures) {
        Symbol symbol = {procedure->code.start, procedure->name,
                         (uint32_t)MIN(procedure->code.end - procedure->code.start, UINT32_MAX)};
        if (!symbol.name && procedure->whole)
            symbol.name = procedure->whole->name;
        if (symbol.name)
            g_array_append_val(symbols, symbol);
    }
    return symbols;
}
