#include "names/location_names.h"

#include "names/haskell_names.h"
#include "names/sources/symbol_names.h"
#include "names/spelling.h"

#define RUNTIME_PACKAGE "rts"

static void name_native(NameSources *sources, Location *location, GArray *frames) {
    uint64_t base = binary_base(sources->index->binary);
    uint64_t address = base + location->offset;
    if (sources->dwarf)
        dwarf_name_native(sources->dwarf, address, frames);
    g_array_set_size(frames, MAX(frames->len, 1));

    Frame *outermost = &g_array_index(frames, Frame, 0);
    const Symbol *symbol = symbols_covering(sources->symbols, address);
    if (!symbol && sources->recovered)
        symbol = symbols_covering(sources->recovered->symbols, address);
    if (symbol) {
        text_replace(&outermost->symbol, text_new(symbol->name));
        location->procedure = symbol->address - base;
    }
    outermost->name = linker_name(sources->linker, address, base + location->procedure);
    bool in_runtime = code_index_in_runtime(sources->index, address, false);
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

bool location_name(NameSources *sources, Location *location, bool may_defer) {
    g_autoptr(GArray) frames = frames_create();
    bool is_final = true;
    if (sources && !location->is_stg) {
        name_sources_load_symbols(sources);
        name_native(sources, location, frames);
    } else {
        Frame frame = {.kind = location->is_stg ? FRAME_HASKELL : FRAME_FOREIGN};
        if (sources) {
            name_sources_load_all(sources);
            is_final = haskell_name(sources, location, may_defer, &frame);
        }
        g_array_append_val(frames, frame);
    }
    for (guint i = 0; i < frames->len; i++)
        complete(&g_array_index(frames, Frame, i), location);
    location_set_frames(location, frames);
    return is_final;
}

Location *location_create_at(const CodeIndex *index, const CodeFile *file, uint64_t address,
                             bool is_stg) {
    uint64_t base = binary_base(index->binary);
    Location *location = g_new(Location, 1);
    *location = (Location){.file = file,
                           .offset = address - base,
                           .procedure = code_index_procedure(index, address, is_stg) - base,
                           .is_stg = is_stg};
    return location;
}
