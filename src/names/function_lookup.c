// Names are made from addresses and not the other way round, so this names every candidate and
// compares. A Haskell name starts with its module, so only that module's bindings are candidates.
#include "names/function_lookup.h"

#include "names/location_names.h"
#include "names/sources/symbol_names.h"
#include "names/spelling.h"
#include "names/zcode.h"
#include "rts/files/procedures.h"

#define MAX_NEAREST 5
#define MAX_COMPARED_BYTES 200

typedef void (*NameVisitor)(void *context, const char *name, FunctionEntry entry);

typedef struct {
    const char *wanted;
    GArray *entries;
} Search;

typedef struct {
    const char *wanted;
    GPtrArray *nearest;
} Suggestions;

static bool name_starts_with_module(const char *name, const Module *module) {
    g_auto(Text) package = spell_package(module->unit);
    const char *shown = module->certainty == MODULE_DOUBTFUL ? package : module->name;
    name += name[0] == '~';
    return shown && g_str_has_prefix(name, shown) && strchr(". ", name[strlen(shown)]);
}

static void visit_bindings(Namer *namer, Module *module, NameVisitor visit, void *context) {
    const GArray *bindings =
        bindings_all(module_map_bindings(namer_sources(namer)->modules, module));
    static const CodeFile no_file;
    for (guint i = 0; i < bindings->len; i++) {
        uint64_t entry = g_array_index(bindings, Binding, i).entry;
        g_autoptr(Location) location =
            location_create_at(namer_sources(namer)->index, &no_file, entry, true);
        namer_name(namer, location);
        visit(context, location->frames[0].name, (FunctionEntry){entry, true});
    }
}

// The program's own functions are the likeliest to be meant, so `also_own` adds them all.
static void visit_modules(Namer *namer, const char *wanted, bool also_own, NameVisitor visit,
                          void *context) {
    g_autoptr(GPtrArray) modules = module_map_modules(namer_sources(namer)->modules);
    FOR_EACH (Module *, module, modules) {
        if (name_starts_with_module(wanted, module) || (also_own && !module->unit))
            visit_bindings(namer, module, visit, context);
    }
}

static char *name_of_symbol(const char *symbol, bool is_haskell) {
    g_auto(HaskellSymbol) parsed = {0};
    if (is_haskell && haskell_symbol_parse(symbol, &parsed)) {
        g_autofree char *binding = spell_binding(parsed.name);
        return binding ? g_strconcat(parsed.module, binding[0] == '(' ? " " : ".", binding, NULL)
                       : NULL;
    }
    if (is_haskell)
        return g_strndup(symbol, cmm_name_length(symbol));
    g_auto(Text) demangled = symbol_demangled(symbol);
    return g_strdup(demangled);
}

// A part that the C compiler split off, as `sort.cold`, has the function's name but is no entry.
static void visit_symbols(Namer *namer, const GArray *symbols, const char *wanted,
                          bool also_haskell, NameVisitor visit, void *context) {
    for (guint i = 0; symbols && i < symbols->len; i++) {
        const Symbol *symbol = &g_array_index(symbols, Symbol, i);
        if (!binary_is_code(namer_sources(namer)->index->binary, symbol->address) ||
            symbol_is_exposed(symbol))
            continue;
        FunctionEntry entry = {
            symbol->address,
            !functions_covering(namer_sources(namer)->index->functions, symbol->address)};
        if (strcmp(symbol->name, wanted) == 0) {
            visit(context, wanted, entry);
            continue;
        }
        bool is_compiled_haskell = entry.is_haskell && !strstr(symbol->name, "stg_");
        if ((is_compiled_haskell && !also_haskell) || strstr(symbol->name, ".cold") ||
            strstr(symbol->name, ".part."))
            continue;
        g_autofree char *name = name_of_symbol(symbol->name, entry.is_haskell);
        if (name)
            visit(context, name, entry);
    }
}

static void visit_all(Namer *namer, const char *wanted, bool is_thorough, NameVisitor visit,
                      void *context) {
    visit_modules(namer, wanted, is_thorough, visit, context);
    visit_symbols(namer, namer_sources(namer)->symbols, wanted, is_thorough, visit, context);
    visit_symbols(namer,
                  namer_sources(namer)->recovered ? namer_sources(namer)->recovered->symbols : NULL,
                  wanted, is_thorough, visit, context);
}

// The length of a private function's name up to the end of its tag, or of any other name.
static size_t significant_length(const char *name) {
    const char *opening = strstr(name, PRIVATE_OPENING);
    return opening ? (size_t)(opening - name) + strcspn(opening, ",)") : strlen(name);
}

static bool are_equal(const char *name, const char *wanted) {
    size_t length = significant_length(name);
    return length == significant_length(wanted) && memcmp(name, wanted, length) == 0;
}

// DWARF and the info-table map may name a function after the module that it was inlined from.
static bool may_name_by_origin(Namer *namer) {
    return namer_sibling(namer) || namer_sources(namer)->dwarf ||
           ipe_map_size(namer_sources(namer)->ipe) > 0;
}

static void add_if_equal(void *context, const char *name, FunctionEntry entry) {
    const Search *search = context;
    if (!are_equal(name, search->wanted))
        return;
    for (guint i = 0; i < search->entries->len; i++) {
        if (g_array_index(search->entries, FunctionEntry, i).address == entry.address)
            return;
    }
    g_array_append_val(search->entries, entry);
}

// A worker lies below its wrapper. Two entries that call each other are both kept that way.
static bool leads_to_earlier(const CodeIndex *index, const GArray *entries, guint position) {
    uint64_t entry = g_array_index(entries, FunctionEntry, position).address;
    g_auto(ProcedureTable) table = procedure_table_read(index, (Extent){entry, entry + 1});
    for (guint i = 0; i < table.targets->len; i++) {
        uint64_t target = g_array_index(table.targets, uint64_t, i);
        size_t below = count_at_or_below(entries, target);
        if (below > 0 && below <= position &&
            g_array_index(entries, FunctionEntry, below - 1).address == target)
            return true;
    }
    return false;
}

// A worker is counted with its function, so `Main.$wgo` means `Main.go`.
static char *without_worker_mark(const char *name) {
    GString *plain = g_string_new(name);
    g_string_replace(plain, ".$w", ".", 1);
    return g_string_free(plain, false);
}

GArray *function_lookup(Namer *namer, const char *written) {
    g_autofree char *name = without_worker_mark(written);
    GArray *entries = g_array_new(false, false, sizeof(FunctionEntry));
    visit_all(namer, name, false, add_if_equal, &(Search){name, entries});
    if (entries->len == 0 && may_name_by_origin(namer))
        visit_modules(namer, name, true, add_if_equal, &(Search){name, entries});
    g_array_sort(entries, compare_leading_key);
    for (guint i = 1; i < entries->len; i++) {
        FunctionEntry *entry = &g_array_index(entries, FunctionEntry, i);
        entry->is_wrapper =
            entry->is_haskell && leads_to_earlier(namer_sources(namer)->index, entries, i);
    }
    return entries;
}

GArray *function_lookup_closures(Namer *namer, const char *name, bool are_thunks) {
    const CodeIndex *index = namer_index(namer);
    static const CodeFile no_file;
    GArray *codes = g_array_new(false, false, WORD);
    g_autoptr(GPtrArray) modules = module_map_modules(namer_sources(namer)->modules);
    FOR_EACH (const Module *, module, modules) {
        if (!name_starts_with_module(name, module) && (module->unit || !may_name_by_origin(namer)))
            continue;
        g_auto(ProcedureTable) table = procedure_table_read(index, module->code);
        FOR_EACH_ELEMENT (const Procedure, procedure, table.procedures) {
            if (type_is_top_level(procedure->type) || type_is_thunk(procedure->type) != are_thunks)
                continue;
            g_autoptr(Location) location =
                location_create_at(index, &no_file, procedure->entry, true);
            namer_name(namer, location);
            if (are_equal(location->frames[0].name, name))
                g_array_append_val(codes, procedure->entry);
        }
    }
    g_array_sort(codes, compare_leading_key);
    return codes;
}

static size_t edit_distance(const char *a, const char *b) {
    size_t row[MAX_COMPARED_BYTES + 1];
    size_t width = strnlen(b, MAX_COMPARED_BYTES);
    for (size_t j = 0; j <= width; j++)
        row[j] = j;
    for (size_t i = 0; i < MAX_COMPARED_BYTES && a[i]; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= width; j++) {
            size_t replaced = diagonal + (g_ascii_tolower(a[i]) != g_ascii_tolower(b[j - 1]));
            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[width];
}

static const char *unqualified(const char *name) {
    while (g_ascii_isupper(*name) && name[strcspn(name, ". ")] == '.')
        name = strchr(name, '.') + 1;
    return name;
}

// The right function in another module is nearer than another function in the right one.
static size_t distance(const char *name, const char *wanted) {
    return MAX_COMPARED_BYTES * edit_distance(unqualified(name), unqualified(wanted)) +
           edit_distance(name, wanted);
}

static void add_if_near(void *context, const char *name, FunctionEntry entry) {
    const Suggestions *suggestions = context;
    GPtrArray *nearest = suggestions->nearest;
    const char *wanted = suggestions->wanted;
    if (unqualified(wanted) != wanted && !entry.is_haskell)
        return;
    size_t allowed = 1 + strlen(unqualified(wanted)) / 2;
    if (strlen(unqualified(name)) > strlen(wanted) + allowed && !strstr(name, PRIVATE_OPENING))
        return;
    bool is_private_beside =
        strstr(name, PRIVATE_OPENING) && strncmp(name, wanted, strcspn(name, " ")) == 0;
    if ((!is_private_beside && edit_distance(unqualified(name), unqualified(wanted)) > allowed) ||
        g_ptr_array_find_with_equal_func(nearest, name, g_str_equal, NULL))
        return;
    size_t own = distance(name, wanted);
    guint position = nearest->len;
    while (position > 0 && own < distance(nearest->pdata[position - 1], wanted))
        position--;
    g_ptr_array_insert(nearest, (gint)position, g_strdup(name));
    g_ptr_array_set_size(nearest, (gint)MIN(nearest->len, MAX_NEAREST));
}

void function_lookup_nearest(Namer *namer, const char *name, GPtrArray *nearest) {
    visit_all(namer, name, true, add_if_near, &(Suggestions){name, nearest});
}
