#include "names/namer.h"

#include "names/haskell_names.h"
#include "names/namer_sources.h"
#include "names/spelling.h"
#include "names/symbol_names.h"
#include "rts/info_table.h"

#define RUNTIME_PACKAGE "rts"

Namer *namer_create(CodeIndex *index) {
    Namer *namer = g_new0(Namer, 1);
    namer->index = index;
    return namer;
}

static void unload_symbols(Namer *namer) {
    g_clear_pointer(&namer->modules, module_map_destroy);
    g_clear_pointer(&namer->symbols, g_array_unref);
    g_clear_pointer(&namer->dwarf, dwarf_names_destroy);
    g_clear_pointer(&namer->linker, linker_names_destroy);
}

void namer_destroy(Namer *namer) {
    if (!namer)
        return;
    unload_symbols(namer);
    ipe_map_destroy(namer->ipe);
    pointers_destroy(namer->pointers);
    recovered_names_destroy(namer->recovered);
    g_free(namer);
}

void namer_adopt(Namer *namer, FoundNames *found) {
    g_clear_pointer(&namer->modules, module_map_destroy);
    if (found->debug_file) {
        unload_symbols(namer);
        binary_adopt_debug_file(namer->index->binary, g_steal_pointer(&found->debug_file));
    }
    recovered_names_destroy(namer->recovered);
    namer->recovered = g_steal_pointer(&found->recovered);
}

uint64_t namer_find_symbol(const Namer *namer, const char *symbol) {
    uint64_t address = symbols_find(namer->index->binary, symbol);
    const GArray *recovered = namer->recovered ? namer->recovered->symbols : NULL;
    for (guint i = 0; !address && recovered && i < recovered->len; i++) {
        if (strcmp(g_array_index(recovered, Symbol, i).name, symbol) == 0)
            address = g_array_index(recovered, Symbol, i).address;
    }
    return address;
}

void namer_load_symbols(Namer *namer) {
    if (namer->symbols)
        return;
    namer->symbols = symbols_read(namer->index->binary);
    namer->dwarf = dwarf_names_create(namer->index->binary, namer->symbols);
    namer->linker = linker_names_create(namer->index, namer->symbols);
}

void namer_load_all(Namer *namer) {
    namer_load_symbols(namer);
    if (!namer->pointers) {
        namer->pointers = pointers_create(namer->index->binary);
        namer->ipe = ipe_map_read(namer->index->binary);
    }
    if (!namer->modules)
        namer->modules =
            module_map_create(namer->index, namer->pointers, namer->symbols, namer->recovered);
}

bool namer_has_news(const Namer *namer) {
    return namer->modules && module_map_has_news(namer->modules);
}

const char *namer_symbol_above(Namer *namer, uint64_t address) {
    namer_load_symbols(namer);
    const Symbol *own = symbols_above(namer->symbols, address);
    const Symbol *recovered =
        namer->recovered ? symbols_above(namer->recovered->symbols, address) : NULL;
    const Symbol *nearest =
        !own || (recovered && recovered->address < own->address) ? recovered : own;
    return nearest ? nearest->name : NULL;
}

bool namer_info_table_entry(Namer *namer, uint64_t code, IpeEntry *out) {
    namer_load_all(namer);
    return ipe_map_find(namer->ipe, code, out);
}

// The file holds the closure as it was before the program ran, so a CAF still has its code there.
uint64_t namer_static_closure_code(Namer *namer, uint64_t closure) {
    namer_load_all(namer);
    uint64_t code = pointers_read(namer->pointers, closure);
    Memory memory = binary_memory(namer->index->binary);
    uint32_t type = binary_is_code(namer->index->binary, code) ? info_type(&memory, code) : 0;
    return type >= TYPE_FUNCTION && type <= TYPE_STATIC_THUNK ? code : 0;
}

static void name_native(Namer *namer, Location *location, GArray *frames) {
    uint64_t base = binary_base(namer->index->binary);
    uint64_t address = base + location->offset;
    if (namer->dwarf)
        dwarf_name_native(namer->dwarf, address, frames);
    g_array_set_size(frames, MAX(frames->len, 1));

    Frame *outermost = &g_array_index(frames, Frame, 0);
    const Symbol *symbol = symbols_covering(namer->symbols, address);
    if (!symbol && namer->recovered)
        symbol = symbols_covering(namer->recovered->symbols, address);
    if (symbol) {
        text_replace(&outermost->symbol, text_new(symbol->name));
        location->procedure = symbol->address - base;
    }
    outermost->name = linker_name(namer->linker, address, base + location->procedure);
    bool in_runtime = code_index_in_runtime(namer->index, address, false);
    for (guint i = 0; i < frames->len; i++) {
        Frame *frame = &g_array_index(frames, Frame, i);
        if (!frame->name && frame->symbol)
            frame->name = symbol_demangled(frame->symbol);
        frame->quality = frame->name ? NAME_EXACT : NAME_UNKNOWN;
        frame->kind = in_runtime ? FRAME_RUNTIME : FRAME_FOREIGN;
    }
}

// A shared Haskell library is called libHS<unit>-ghc<version>.so.
static Text package_of_file(Text file_name) {
    if (!g_str_has_prefix(or_empty(file_name), "libHS"))
        return text_ref(file_name);
    return spell_package(file_name + strlen("libHS"));
}

static void complete(Frame *frame, const Location *location) {
    if (!frame->name)
        frame->name =
            text_format("%s+0x%" PRIx64, or_empty(location->file->name), location->procedure);
    if (frame->kind == FRAME_RUNTIME)
        text_replace(&frame->package, text_new(RUNTIME_PACKAGE));
    if (!frame->package)
        frame->package = package_of_file(location->file->name);
    if (!frame->module)
        frame->module = text_ref(frame->package);
}

static bool name(Namer *namer, Location *location, bool may_defer) {
    g_autoptr(GArray) frames = frames_create();
    bool is_final = true;
    if (namer && !location->is_stg) {
        namer_load_symbols(namer);
        name_native(namer, location, frames);
    } else {
        Frame frame = {.kind = location->is_stg ? FRAME_HASKELL : FRAME_FOREIGN};
        if (namer) {
            namer_load_all(namer);
            is_final = haskell_name(namer, location, may_defer, &frame);
        }
        g_array_append_val(frames, frame);
    }
    for (guint i = 0; i < frames->len; i++)
        complete(&g_array_index(frames, Frame, i), location);
    location_set_frames(location, frames);
    return is_final;
}

void namer_name(Namer *namer, Location *location) {
    name(namer, location, false);
}

bool namer_name_without_waiting(Namer *namer, Location *location) {
    return name(namer, location, true);
}
