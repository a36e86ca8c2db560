#include "names/sources/dwarf_names.h"

#include "binary/symbols.h"
#include "names/spelling.h"
#include "names/zcode.h"

#include <dwarf.h>

#define MAX_NESTING 128

typedef struct {
    uint64_t start;
    uint64_t end;
    Dwarf_Off unit;
} UnitRange;

typedef struct {
    uint64_t entry;
    const char *label; // the source binding, or junk if the procedure has no source note
} Subprogram;

typedef struct {
    GArray *procedures; // sorted
    char *module;
    char *unit;
} HaskellUnit;

struct DwarfNames {
    Dwarf *dwarf;
    const GArray *symbols;
    GArray *ranges;
    GHashTable *haskell_units; // by DIE offset, read when first needed
};

static void haskell_unit_destroy(void *pointer) {
    HaskellUnit *unit = pointer;
    g_array_unref(unit->procedures);
    g_free(unit->module);
    g_free(unit->unit);
    g_free(unit);
}

DwarfNames *dwarf_names_create(Binary *binary, const GArray *symbols) {
    Dwarf *dwarf = binary_dwarf(binary);
    if (!dwarf)
        return NULL;
    DwarfNames *names = g_new(DwarfNames, 1);
    *names = (DwarfNames){dwarf, symbols, g_array_new(false, false, sizeof(UnitRange)),
                          g_hash_table_new_full(NULL, NULL, NULL, haskell_unit_destroy)};
    // Not from .debug_aranges, which clang leaves out.
    Dwarf_Die unit;
    for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;) {
        UnitRange range = {.unit = dwarf_dieoffset(&unit)};
        Dwarf_Addr base;
        for (ptrdiff_t next = 0;
             (next = dwarf_ranges(&unit, next, &base, &range.start, &range.end)) > 0;) {
            if (range.start > 0)
                g_array_append_val(names->ranges, range);
        }
    }
    g_array_sort(names->ranges, compare_leading_key);
    return names;
}

void dwarf_names_destroy(DwarfNames *names) {
    if (!names)
        return;
    g_array_unref(names->ranges);
    g_hash_table_unref(names->haskell_units);
    g_free(names);
}

static bool find_unit(const DwarfNames *names, uint64_t address, Dwarf_Die *out) {
    size_t below = count_at_or_below(names->ranges, address);
    const UnitRange *range = below ? &g_array_index(names->ranges, UnitRange, below - 1) : NULL;
    if (range && address < range->end)
        return dwarf_offdie(names->dwarf, range->unit, out);
    // With -split-sections a unit's own range starts at code that may have been discarded.
    return dwarf_addrdie(names->dwarf, address, out);
}

bool dwarf_names_cover_haskell(const DwarfNames *names, uint64_t address) {
    Dwarf_Die unit;
    return find_unit(names, address, &unit) && dwarf_srclang(&unit) == DW_LANG_Haskell;
}

static const char *string_attribute(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static uint32_t number_attribute(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    dwarf_formudata(dwarf_attr(die, name, &attribute), &value);
    return (uint32_t)value;
}

// Its symbol, in C. From GHC 9.12, in Haskell, that of its first block.
static const char *linkage_name(Dwarf_Die *die) {
    const char *name = string_attribute(die, DW_AT_linkage_name);
    return name ? name : string_attribute(die, DW_AT_MIPS_linkage_name);
}

// GHC ends its directory with a slash, and starts paths with "./".
static Text source_path(const char *path) {

    g_autofree char *plain =
        path && g_path_is_absolute(path) ? g_canonicalize_filename(path, NULL) : NULL;
    return text_new(plain ? plain : path);
}

static void set_position(Dwarf_Line *row, Frame *frame) {
    int line = 0;
    int column = 0;
    dwarf_lineno(row, &line);
    dwarf_linecol(row, &column);
    text_replace(&frame->source, source_path(dwarf_linesrc(row, NULL, NULL)));
    frame->line = (uint32_t)line;
    frame->column = (uint32_t)column;
}

static void learn_module(HaskellUnit *unit, const char *name) {
    g_auto(HaskellSymbol) symbol = {0};
    if (!unit->module && name && name[0] != '_' && haskell_symbol_parse(name, &symbol)) {
        unit->module = g_steal_pointer(&symbol.module);
        unit->unit = g_steal_pointer(&symbol.unit);
    }
}

static void collect_procedures(const GArray *symbols, Dwarf_Die *parent, int depth,
                               HaskellUnit *unit) {
    Dwarf_Die die;
    if (depth > MAX_NESTING || dwarf_child(parent, &die) != 0)
        return;
    do {
        Subprogram procedure = {0};
        if (dwarf_tag(&die) == DW_TAG_subprogram && dwarf_lowpc(&die, &procedure.entry) == 0) {
            procedure.label = dwarf_diename(&die);
            g_array_append_val(unit->procedures, procedure);
            learn_module(unit, linkage_name(&die));
            const Symbol *symbol = symbols_at_or_below(symbols, procedure.entry + 1);
            if (symbol && symbol->address >= procedure.entry)
                learn_module(unit, symbol->name);
        }
        collect_procedures(symbols, &die, depth + 1, unit);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static const HaskellUnit *haskell_unit(DwarfNames *names, Dwarf_Die *die) {
    void *key = as_key(dwarf_dieoffset(die));
    HaskellUnit *unit = g_hash_table_lookup(names->haskell_units, key);
    if (unit)
        return unit;
    unit = g_new0(HaskellUnit, 1);
    unit->procedures = g_array_new(false, false, sizeof(Subprogram));
    collect_procedures(names->symbols, die, 0, unit);
    g_array_sort(unit->procedures, compare_leading_key);
    g_hash_table_insert(names->haskell_units, key, unit);
    return unit;
}

// The line-table row for `address`, unless it is left over from an earlier procedure.
static Dwarf_Line *row_within(Dwarf_Die *unit, uint64_t address, uint64_t entry) {
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    Dwarf_Addr start;
    return row && dwarf_lineaddr(row, &start) == 0 && start + 1 >= entry ? row : NULL;
}

// Inlined code carries a label from another file, and so from another module.
static char *defining_module(const HaskellUnit *unit, Dwarf_Die *die, Dwarf_Line *row) {
    const char *file = or_empty(dwarf_linesrc(row, NULL, NULL));
    bool is_own = g_str_has_suffix(file, or_empty(dwarf_diename(die)));
    char *module = is_own ? NULL : module_of_source_file(file);
    return module ? module : g_strdup(unit->module);
}

void dwarf_name_haskell(DwarfNames *names, uint64_t address, uint64_t procedure, Frame *frame) {
    Dwarf_Die die;
    if (!find_unit(names, procedure, &die) || dwarf_srclang(&die) != DW_LANG_Haskell)
        return;
    const HaskellUnit *unit = haskell_unit(names, &die);
    // By entry alone: GHC 9.0 gives a procedure the extent of its first block. Later ones start
    // it a byte early.
    size_t below = count_at_or_below(unit->procedures, procedure);
    const Subprogram *found =
        below ? &g_array_index(unit->procedures, Subprogram, below - 1) : NULL;
    if (!unit->module || !found || procedure - found->entry > 1)
        return;

    Dwarf_Line *entry_row = row_within(&die, procedure, procedure);
    if (frame->quality < NAME_EXACT) {
        g_autofree char *binding = entry_row && found->label ? spell_binding(found->label) : NULL;
        g_autofree char *module =
            binding ? defining_module(unit, &die, entry_row) : g_strdup(unit->module);
        frame_name_haskell(frame, module, binding);
    }
    if (!frame->package && g_strcmp0(frame->module, unit->module) == 0)
        frame->package = spell_package(unit->unit);
    Dwarf_Line *row = row_within(&die, address, procedure);
    if (row)
        set_position(row, frame);
}

static bool may_hold_functions(int tag) {
    return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_class_type ||
           tag == DW_TAG_structure_type || tag == DW_TAG_enumeration_type;
}

// Appends the functions that hold `address`, outermost first.
static bool find_scopes(Dwarf_Die *parent, uint64_t address, int depth, GArray *scopes) {
    Dwarf_Die die;
    if (depth > MAX_NESTING || dwarf_child(parent, &die) != 0)
        return false;
    do {
        int tag = dwarf_tag(&die);
        bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
        if ((is_function || tag == DW_TAG_lexical_block) && dwarf_haspc(&die, address) > 0) {
            if (is_function)
                g_array_append_val(scopes, die);
            find_scopes(&die, address, depth + 1, scopes);
            return true;
        }
        if (may_hold_functions(tag) && find_scopes(&die, address, depth + 1, scopes))
            return true;
    } while (dwarf_siblingof(&die, &die) == 0);
    return false;
}

static void set_call_position(Dwarf_Die *unit, Dwarf_Die *inlined, Frame *caller) {
    Dwarf_Files *files;
    size_t count;
    size_t file = number_attribute(inlined, DW_AT_call_file);
    if (dwarf_getsrcfiles(unit, &files, &count) != 0 || file >= count)
        return;
    caller->source = source_path(dwarf_filesrc(files, file, NULL, NULL));
    caller->line = number_attribute(inlined, DW_AT_call_line);
    caller->column = number_attribute(inlined, DW_AT_call_column);
}

void dwarf_name_native(DwarfNames *names, uint64_t address, GArray *frames) {
    Dwarf_Die unit;
    if (!find_unit(names, address, &unit))
        return;
    g_autoptr(GArray) scopes = g_array_new(false, false, sizeof(Dwarf_Die));
    find_scopes(&unit, address, 0, scopes);
    Dwarf_Line *row = dwarf_getsrc_die(&unit, address);
    for (guint i = 0; i < MAX(scopes->len, 1); i++) {
        Frame frame = {0};
        if (i < scopes->len) {
            Dwarf_Die *scope = &g_array_index(scopes, Dwarf_Die, i);
            const char *symbol = linkage_name(scope);
            bool is_mangled =
                symbol && (g_str_has_prefix(symbol, "_Z") || g_str_has_prefix(symbol, "_R"));
            frame.symbol = text_new(is_mangled ? symbol : string_attribute(scope, DW_AT_name));
        }
        if (i + 1 < scopes->len)
            set_call_position(&unit, &g_array_index(scopes, Dwarf_Die, i + 1), &frame);
        else if (row)
            set_position(row, &frame);
        g_array_append_val(frames, frame);
    }
}
