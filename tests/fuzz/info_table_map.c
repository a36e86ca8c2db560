// A whole ELF file: its map, its module records, and the names that come of them.
#include "fuzzer.h"

#include "names/module_guesses.h"
#include "names/named_code.h"
#include "rts/ipe.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Binary *binary = binary_from_bytes((Bytes){data, size});
    if (!binary)
        return 0;
    g_autoptr(NamedCode) code = named_code_create(binary);
    g_autoptr(IpeMap) map = ipe_map_read(binary);

    g_autoptr(NameList) list = name_list_create();
    RtsLayout layout = rts_layout(size % 2 ? "9.0.2" : "9.10.3", "rts_thr");
    module_guesses_make(binary, &layout, list);
    if (!code->version)
        code->version = g_strdup("9.6");
    for (size_t i = 0; i < MIN(ipe_map_size(map), 50); i++)
        location_destroy(named_code_locate(code, &(CodeFile){0}, ipe_map_entry(map, i).code));
    return 0;
}
