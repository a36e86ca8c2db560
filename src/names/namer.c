#include "names/namer.h"

#include "names/location_names.h"
#include "rts/info_table.h"

struct Namer {
    NameSources sources;
    Sibling *sibling; // may be NULL
};

Namer *namer_create(CodeIndex *index) {
    Namer *namer = g_new0(Namer, 1);
    namer->sources.index = index;
    return namer;
}

void namer_destroy(Namer *namer) {
    if (!namer)
        return;
    name_sources_clear(&namer->sources);
    sibling_destroy(namer->sibling);
    g_free(namer);
}

void namer_adopt(Namer *namer, FoundNames *found) {
    name_sources_adopt(&namer->sources, g_steal_pointer(&found->debug_file),
                       g_steal_pointer(&found->recovered));
}

void namer_adopt_sibling(Namer *namer, Sibling *sibling) {
    sibling_destroy(namer->sibling);
    namer->sibling = sibling;
}

NameSources *namer_sources(Namer *namer) {
    name_sources_load_all(&namer->sources);
    return &namer->sources;
}

const CodeIndex *namer_index(const Namer *namer) {
    return namer->sources.index;
}

const Sibling *namer_sibling(const Namer *namer) {
    return namer->sibling;
}

uint64_t namer_find_symbol(const Namer *namer, const char *symbol) {
    uint64_t address = symbols_find(namer->sources.index->binary, symbol);
    const GArray *recovered = namer->sources.recovered ? namer->sources.recovered->symbols : NULL;
    for (guint i = 0; !address && recovered && i < recovered->len; i++) {
        if (strcmp(g_array_index(recovered, Symbol, i).name, symbol) == 0)
            address = g_array_index(recovered, Symbol, i).address;
    }
    return address;
}

bool namer_has_news(const Namer *namer) {
    return namer->sources.modules && module_map_has_news(namer->sources.modules);
}

const char *namer_symbol_above(Namer *namer, uint64_t address) {
    name_sources_load_symbols(&namer->sources);
    const Symbol *own = symbols_above(namer->sources.symbols, address);
    const Symbol *recovered =
        namer->sources.recovered ? symbols_above(namer->sources.recovered->symbols, address) : NULL;
    const Symbol *nearest =
        !own || (recovered && recovered->address < own->address) ? recovered : own;
    return nearest ? nearest->name : NULL;
}

bool namer_info_table_entry(Namer *namer, uint64_t code, IpeEntry *out) {
    name_sources_load_all(&namer->sources);
    return ipe_map_find(namer->sources.ipe, code, out);
}

// The file holds the closure as it was before the program ran, so a CAF still has its code there.
uint64_t namer_static_closure_code(Namer *namer, uint64_t closure) {
    name_sources_load_all(&namer->sources);
    uint64_t code = pointers_read(namer->sources.pointers, closure);
    Memory memory = binary_memory(namer->sources.index->binary);
    uint32_t type =
        binary_is_code(namer->sources.index->binary, code) ? info_type(&memory, code) : 0;
    return type_has_own_code(type) ? code : 0;
}

// DWARF and info-table maps call a method by its name alone, where a symbol has its instance too.
static bool adds_instance(const Frame *frame, const Frame *other) {
    return g_str_has_prefix(frame->name, other->name) &&
           g_str_has_prefix(frame->name + strlen(other->name), " (instance ");
}

// Returns whether the sibling knew more. The procedure and the role stay the original's.
static bool name_by_sibling(const Namer *namer, Location *location) {
    g_autoptr(Location) found = sibling_locate(namer->sibling, namer->sources.index, location);
    if (!found || !frame_tells_more(location_innermost(found), location_innermost(location)))
        return false;
    if (adds_instance(&location->frames[0], &found->frames[0]))
        text_replace(&found->frames[0].name, text_ref(location->frames[0].name));
    Location replaced = *location;
    location->frames = found->frames;
    location->frame_count = found->frame_count;
    location->frames[0].is_inferred = location->is_inferred;
    *found = replaced;
    return true;
}

static bool name(Namer *namer, Location *location, bool may_defer) {
    bool is_final = location_name(namer ? &namer->sources : NULL, location, may_defer);
    if (namer && namer->sibling && name_by_sibling(namer, location))
        return is_final || location_innermost(location)->quality == NAME_EXACT;
    return is_final;
}

void namer_name(Namer *namer, Location *location) {
    name(namer, location, false);
}

bool namer_name_without_waiting(Namer *namer, Location *location) {
    return name(namer, location, true);
}
