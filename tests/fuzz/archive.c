// The input is also the program's code, so that its own sections are found there.
#include "../fixtures/program.h"
#include "fuzzer.h"

#include "names/recovery/archive_match.h"
#include "names/recovery/objects.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autoptr(GArray) objects = g_array_new(false, false, sizeof(Object));
    objects_read((Bytes){data, size}, objects);
    if (objects->len == 0)
        return 0;
    g_auto(FakeProgram) program = fake_program();
    Bytes first = g_array_index(objects, Object, 0).contents;
    fake_add_code(&program, first.data, first.size);
    g_autoptr(GByteArray) file = fake_link(&program);
    g_autoptr(Binary) binary = binary_from_bytes(bytes_of_array(file));
    g_autoptr(NameList) list = name_list_create();
    archive_match(binary, objects, list);
    g_bytes_unref(name_list_encode(list, 0));
    return 0;
}
