// A whole ELF file, put to every use that a program's file has: unwinding, naming from symbols,
// DWARF and the code itself, pairing with a sibling, and placing breakpoints.
#include "../fixtures/program.h"
#include "fuzzer.h"

#include "base/files.h"
#include "code/callee.h"
#include "names/function_lookup.h"
#include "names/named_code.h"
#include "probes/breakpoint_site.h"
#include "unwind/site_rules.h"

#define VISITED_ADDRESSES 60

static void unwind_at(Image *image, uint64_t address) {
    Site *native = image_site(image, address, SITE_NATIVE);
    site_unwind_rule(native, address % 2);
    site_calls_stg_run(native);
    site_foreign_call_bytes(native);
    Site *frame = image_site(image, address & -(uint64_t)WORD, SITE_STG);
    site_sp_offset(frame, &(int32_t){0});
    frame_callee(frame);
}

static void break_at(const NamedCode *code, const char *function) {
    g_autoptr(GArray) entries = function_lookup(code->namer, function);
    for (guint i = 0; i < entries->len; i++) {
        FunctionEntry entry = g_array_index(entries, FunctionEntry, i);
        breakpoint_site_choose(code->index, entry.address,
                               entry.is_haskell ? BREAK_IN_HASKELL : BREAK_IN_C,
                               &(BreakpointSite){0});
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Bytes file = {data, size};
    // The search for names opens the file again, as its sandbox would.
    auto_fd fd = open_regular_file(OWN_ROOT, temporary_file(file));
    Binary *binary = binary_open(fd);
    if (!binary)
        return 0;
    g_autoptr(NamedCode) code = named_code_create(binary);
    named_code_search(code, &(SymbolSources){.only_given = true}, OWN_ROOT, 0);
    if (code->version && size % 2 == 0)
        namer_adopt_sibling(
            code->namer,
            sibling_create(code->index, code_index_create(binary_open(fd)), "sibling"));
    Image *image = image_create(NULL, binary_from_bytes(file));
    Section text = binary_section(binary, ".text");
    for (size_t i = 0; i < VISITED_ADDRESSES; i++) {
        uint64_t address = text.address + i * text.bytes.size / VISITED_ADDRESSES;
        unwind_at(image, address);
        g_autoptr(Location) location = named_code_locate(code, &(CodeFile){0}, address);
        if (i % 20 == 10)
            break_at(code, location->frames[0].name);
    }
    image_destroy(image);
    return 0;
}
