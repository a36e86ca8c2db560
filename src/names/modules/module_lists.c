// The linker keeps each module's code in one piece, and its data in another, both in the order of
// the object files. So a module's symbols are consecutive, and its private code lies among them or
// in the gap on either side.
#include "names/modules/module_lists.h"

#include "names/modules/module_guesses.h"
#include "names/zcode.h"

// What all the global symbols of one module have in common.
typedef struct {
    const char *name;
    const char *unit;
    GArray *closures;
    bool has_code;
} Identity;

struct ModuleStore {
    GHashTable *identities;   // by "unit:Module"
    GPtrArray *with_closures; // of Identity, in the order of their data
    GStringChunk *strings;
    // The last symbol that was looked up.
    const char *last_symbol;
    size_t last_prefix_length;
    Identity *last_identity;
};

static void identity_destroy(void *identity) {
    g_array_unref(((Identity *)identity)->closures);
    g_free(identity);
}

ModuleStore *module_store_create(void) {
    ModuleStore *store = g_new(ModuleStore, 1);
    *store = (ModuleStore){g_hash_table_new_full(g_str_hash, g_str_equal, g_free, identity_destroy),
                           g_ptr_array_new(), g_string_chunk_new(4 * KIB)};
    return store;
}

void module_store_destroy(ModuleStore *store) {
    if (!store)
        return;
    g_hash_table_unref(store->identities);
    g_ptr_array_unref(store->with_closures);
    g_string_chunk_free(store->strings);
    g_free(store);
}

static Identity *identity_of(ModuleStore *store, const char *unit, const char *module) {
    g_autofree char *key = g_strconcat(or_empty(unit), ":", module, NULL);
    Identity *identity = g_hash_table_lookup(store->identities, key);
    if (identity)
        return identity;
    identity = g_new(Identity, 1);
    *identity = (Identity){g_string_chunk_insert_const(store->strings, module),
                           unit && *unit ? g_string_chunk_insert_const(store->strings, unit) : NULL,
                           g_array_new(false, false, sizeof(Symbol))};
    g_hash_table_insert(store->identities, g_steal_pointer(&key), identity);
    return identity;
}

// NULL unless it is a global Haskell symbol. There may be a million, so one that starts like the
// last is not decoded.
static Identity *identity_of_symbol(ModuleStore *store, const char *symbol) {
    if (store->last_identity && strncmp(symbol, store->last_symbol, store->last_prefix_length) == 0)
        return store->last_identity;
    g_auto(HaskellSymbol) parsed = {0};
    if (symbol[0] == '_' || !haskell_symbol_parse(symbol, &parsed))
        return NULL;
    const char *module = parsed.unit ? strchrnul(symbol, '_') + 1 : symbol;
    store->last_symbol = symbol;
    store->last_prefix_length = (size_t)(strchrnul(module, '_') + 1 - symbol);
    store->last_identity = identity_of(store, parsed.unit, parsed.module);
    return store->last_identity;
}

// Every module has closures that describe it and its types, and they lead to no code.
static bool is_for_typeable(const char *symbol) {
    return strstr(symbol, "_zdtrModule") || strstr(symbol, "_zdtc");
}

void module_store_add_closures(ModuleStore *store, const GArray *symbols) {
    for (guint i = 0; i < symbols->len; i++) {
        const Symbol *symbol = &g_array_index(symbols, Symbol, i);
        bool is_closure =
            g_str_has_suffix(symbol->name, "_closure") && !is_for_typeable(symbol->name);
        Identity *identity = is_closure ? identity_of_symbol(store, symbol->name) : NULL;
        if (identity && identity->closures->len == 0)
            g_ptr_array_add(store->with_closures, identity);
        if (identity)
            g_array_append_vals(identity->closures, symbol, 1);
    }
}

static Module module_of(const Identity *identity, Extent code, const GArray *symbols) {
    return (Module){code,
                    code,
                    identity->name,
                    identity->unit,
                    .symbols = symbols,
                    .closures = identity->closures};
}

static Module *last_module(GArray *modules) {
    return modules->len > 0 ? &g_array_index(modules, Module, modules->len - 1) : NULL;
}

// A module that exports only data, such as an instance, has no symbol in its code. That then lies
// in the gap below the next module that has.
static void add_modules_without_symbols(const ModuleStore *store, GArray *modules) {
    g_autoptr(GHashTable) positions = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < modules->len; i++)
        g_hash_table_insert(positions, (void *)g_array_index(modules, Module, i).closures,
                            as_key(i));
    Module above = {0};
    for (guint i = store->with_closures->len; i-- > 0;) {
        const Identity *identity = store->with_closures->pdata[i];
        if (identity->has_code) {
            above =
                g_array_index(modules, Module,
                              GPOINTER_TO_UINT(g_hash_table_lookup(positions, identity->closures)));
        } else if (above.name) {
            Module module =
                module_of(identity, (Extent){above.code.start, above.certain.start}, above.symbols);
            module.certain = (Extent){above.certain.start - 1, above.certain.start - 1};
            g_array_append_val(modules, module);
        }
    }
    g_array_sort(modules, compare_leading_key);
}

GArray *modules_of_symbols(ModuleStore *store, const Binary *binary, const GArray *symbols) {
    GArray *modules = g_array_new(false, false, sizeof(Module));
    const Identity *current = NULL;
    uint64_t end_of_last = 0;
    for (guint i = 0; i < symbols->len; i++) {
        const Symbol *symbol = &g_array_index(symbols, Symbol, i);
        Identity *identity = identity_of_symbol(store, symbol->name);
        // Exposed symbols have no size, and LLVM gives private procedures names that end in $def.
        if (!identity && (symbol->size == 0 || g_str_has_suffix(symbol->name, "$def")))
            continue;
        Extent extent = {symbol->address, symbol->address + MAX(symbol->size, 1)};
        if (current && identity != current)
            last_module(modules)->code.end = extent.start;
        if (identity && identity != current) {
            const Segment *segment = binary_segment_at(binary, symbol->address);
            Module module = module_of(identity, extent, symbols);
            module.code.start =
                MIN(MAX(end_of_last, segment ? segment->address + WORD : 0), extent.start);
            g_array_append_val(modules, module);
            identity->has_code = true;
        }
        if (identity)
            last_module(modules)->certain.end = last_module(modules)->code.end = extent.end;
        current = identity;
        end_of_last = extent.end;
    }
    add_modules_without_symbols(store, modules);
    return modules;
}

GArray *modules_of_spans(ModuleStore *store, const GArray *spans, const GArray *symbols,
                         bool are_guesses) {
    GArray *modules = g_array_new(false, false, sizeof(Module));
    for (guint i = 0; i < spans->len; i++) {
        const ModuleSpan *span = &g_array_index(spans, ModuleSpan, i);
        bool is_doubtful = span->module[0] == DOUBTFUL_MODULE_MARK;
        const char *unit = are_guesses && strcmp(span->unit, "main") == 0 ? NULL : span->unit;
        Module module =
            module_of(identity_of(store, unit, span->module + is_doubtful), span->code, symbols);
        module.certainty = !are_guesses  ? MODULE_CERTAIN
                           : is_doubtful ? MODULE_DOUBTFUL
                                         : MODULE_GUESSED;
        Module *last = last_module(modules);
        if (last && last->closures == module.closures && last->certainty == module.certainty)
            last->certain.end = last->code.end = span->code.end;
        else
            g_array_append_val(modules, module);
    }
    return modules;
}
