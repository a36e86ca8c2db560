#include "names/namer.h"

#include "binary/instructions.h"
#include "binary/pointers.h"
#include "names/dwarf_names.h"
#include "names/ipe_names.h"
#include "names/linker_names.h"
#include "names/spelling.h"
#include "names/symbol_names.h"
#include "rts/info_table.h"

#define RUNTIME_PACKAGE "rts"

struct Namer {
    CodeIndex *index;
    GArray *symbols;
    DwarfNames *dwarf;
    LinkerNames *linker;
    IpeMap *ipe;
    Pointers *pointers;
    RecoveredNames *recovered;
};

Namer *namer_create(CodeIndex *index) {
    Namer *namer = g_new0(Namer, 1);
    namer->index = index;
    return namer;
}

static void unload_symbols(Namer *namer) {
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

static void load_sources(Namer *namer, bool for_haskell) {
    Binary *binary = namer->index->binary;
    if (!namer->symbols) {
        namer->symbols = symbols_read(binary);
        namer->dwarf = dwarf_names_create(binary, namer->symbols);
        namer->linker = linker_names_create(namer->index, namer->symbols);
    }
    if (for_haskell && !namer->ipe)
        namer->ipe = ipe_map_read(binary);
}

const char *namer_symbol_above(Namer *namer, uint64_t address) {
    load_sources(namer, false);
    const Symbol *own = symbols_above(namer->symbols, address);
    const Symbol *recovered =
        namer->recovered ? symbols_above(namer->recovered->symbols, address) : NULL;
    const Symbol *nearest =
        !own || (recovered && recovered->address < own->address) ? recovered : own;
    return nearest ? nearest->name : NULL;
}

Text namer_closure_type(Namer *namer, uint64_t code) {
    load_sources(namer, true);
    IpeEntry entry;
    return ipe_map_find(namer->ipe, code, &entry) && *entry.haskell_type
               ? text_new(entry.haskell_type)
               : NULL;
}

// The file holds the closure as it was before the program ran, so a CAF still has its code there.
uint64_t namer_static_closure_code(Namer *namer, uint64_t closure) {
    if (!namer->pointers)
        namer->pointers = pointers_create(namer->index->binary);
    uint64_t code = pointers_read(namer->pointers, closure);
    Memory memory = binary_memory(namer->index->binary);
    uint32_t type = binary_is_code(namer->index->binary, code) ? info_type(&memory, code) : 0;
    return type >= TYPE_FUNCTION && type <= TYPE_STATIC_THUNK ? code : 0;
}

static FrameRole role_of(const Binary *binary, uint64_t address, uint64_t procedure) {
    Memory memory = binary_memory(binary);
    uint32_t type = info_frame_shape(&memory, procedure).type;
    if (type == TYPE_UPDATE_FRAME)
        return ROLE_UPDATE;
    if (type == TYPE_UNDERFLOW_FRAME || type == TYPE_STOP_FRAME)
        return ROLE_PLUMBING;
    return type || info_frame_shape(&memory, address).type ? ROLE_RETURN : ROLE_CODE;
}

// What is certain comes first.
static void name_module(const Namer *namer, uint64_t address, Frame *frame) {
    if (namer->recovered)
        recovered_name_module(namer->recovered, address, frame);
    if (frame->kind != FRAME_RUNTIME)
        symbol_name_by_neighbour(namer->symbols, address, frame);
    if (namer->recovered && frame->kind != FRAME_RUNTIME)
        recovered_guess_module(namer->recovered, address, frame);
}

// What follows a jump may be other code of the runtime's, which has no table of its own.
static bool is_in_first_block(const Binary *binary, uint64_t procedure, uint64_t address) {
    for (Instruction instruction; procedure < address; procedure += instruction.size) {
        if (!instruction_at(binary, procedure, &instruction) ||
            instruction.kind == INSTRUCTION_JUMP)
            return false;
    }
    return true;
}

static void name_haskell(Namer *namer, Location *location, Frame *frame) {
    const Binary *binary = namer->index->binary;
    uint64_t address = binary_base(binary) + location->offset;
    uint64_t procedure = binary_base(binary) + location->procedure;
    Memory memory = binary_memory(binary);
    const char *by_type = info_runtime_frame_name(info_frame_shape(&memory, procedure).type);
    if (by_type || code_index_in_runtime(namer->index, address, true))
        frame->kind = FRAME_RUNTIME;

    ipe_name(namer->ipe, address, procedure, frame);
    if (namer->dwarf)
        dwarf_name_haskell(namer->dwarf, address, procedure, frame);
    const Symbol *symbol = symbol_name_haskell(namer->symbols, binary, address, procedure, frame);
    if (!symbol && namer->recovered)
        symbol = symbol_name_haskell(namer->recovered->symbols, binary, address, procedure, frame);
    if (!symbol || !frame->package)
        name_module(namer, address, frame);
    if (!frame->name && by_type && is_in_first_block(binary, procedure, address)) {
        frame->name = text_new(by_type);
        frame->quality = NAME_EXACT;
    }
    // Cmm code need not have an info table, so the table below it may be a neighbour's.
    if (symbol && symbol->address > procedure)
        procedure = symbol->address;
    location->procedure = procedure - binary_base(binary);
    if (binary_at(binary, address, 1))
        location->role =
            frame->kind == FRAME_RUNTIME ? role_of(binary, address, procedure) : ROLE_CODE;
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

void namer_name(Namer *namer, Location *location) {
    g_autoptr(GArray) frames = frames_create();
    if (namer)
        load_sources(namer, location->is_stg);
    if (namer && !location->is_stg) {
        name_native(namer, location, frames);
    } else {
        Frame frame = {.kind = location->is_stg ? FRAME_HASKELL : FRAME_FOREIGN};
        if (namer)
            name_haskell(namer, location, &frame);
        g_array_append_val(frames, frame);
    }
    for (guint i = 0; i < frames->len; i++)
        complete(&g_array_index(frames, Frame, i), location);
    location_set_frames(location, frames);
}
