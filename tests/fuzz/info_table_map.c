// A whole ELF file: its map, and the names that come of it.
#include "fuzzer.h"

#include "names/named_code.h"
#include "rts/files/ipe.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Binary *binary = binary_from_bytes((Bytes){data, size});
    if (!binary)
        return 0;
    g_autoptr(NamedCode) code = named_code_create(binary);
    g_autoptr(IpeMap) map = ipe_map_read(binary);
    if (!code->version)
        code->version = g_strdup("9.6");
    for (size_t i = 0; i < MIN(ipe_map_size(map), 50); i++)
        location_destroy(named_code_locate(code, &(CodeFile){0}, ipe_map_entry(map, i).code));
    return 0;
}
