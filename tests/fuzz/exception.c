// The input is a list of changes to a program that throws an exception of the type Overflow, not
// yet evaluated: to the bytes of its code and of its closures.
#include "../fixtures/program.h"
#include "fuzzer.h"

#include "events/exceptions/exception_type.h"

// Two bytes choose a place, and the third is its new value.
#define CHANGE_BYTES 3

static uint64_t add_constructor(FakeProgram *program, const char *name, uint32_t pointers,
                                uint64_t first, uint64_t second) {
    uint64_t string = fake_add_code(program, name, strlen(name) + 1);
    uint64_t code = FAKE_TEXT + program->text->len + 3 * WORD;
    fake_add_code(program, &(uint64_t){string - code}, WORD);
    const uint64_t closure[] = {fake_add_table(program, TYPE_CONSTR, pointers), first, second};
    return fake_add_data(program, closure, sizeof closure);
}

static uint64_t add_thunk_that_mentions(FakeProgram *program, uint64_t address) {
    uint8_t code[] = {0xbb, 0,    0,    0,    0,    0x74,
                      0x03, 0xff, 0x65, 0x00, 0xff, 0x23}; // mov; je; jmp; jmp
    memcpy(code + 1, &address, 4);
    fake_add_code(program, (const uint64_t[]){0, TYPE_THUNK_STATIC}, 2 * WORD);
    const uint64_t closure[] = {fake_add_code(program, code, sizeof code), 0};
    return fake_add_data(program, closure, sizeof closure);
}

static uint64_t add_exception(FakeProgram *program) {
    uint64_t text = fake_add_data(program, "Overflow", sizeof "Overflow");
    uint64_t name = add_constructor(program, "GHC.Types.TrNameS", 0, text, 0);
    uint64_t type = add_constructor(program, "GHC.Types.TyCon", 2, 0, name);
    uint64_t applied = add_constructor(program, "Data.Typeable.Internal.TrApp", 1,
                                       add_thunk_that_mentions(program, type), 0);
    uint64_t dictionary = add_constructor(program, "GHC.Exception.Type.C:Exception", 1, applied, 0);
    return add_thunk_that_mentions(
        program, add_constructor(program, "GHC.Exception.Type.SomeException", 2, dictionary, 0));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_auto(FakeProgram) program = fake_program();
    uint64_t exception = add_exception(&program);
    for (size_t at = 0; at + CHANGE_BYTES <= size; at += CHANGE_BYTES) {
        GByteArray *part = data[at] % 2 ? program.text : program.data;
        part->data[(data[at] / 2U << 8 | data[at + 1]) % part->len] = data[at + 2];
    }
    g_autoptr(CodeMap) map = fake_load(&program);
    ImageCache *images = image_cache_create();
    ClosureGraph *graph = closure_graph_create(images, map, rts_layout(NULL, NULL));
    const char *type = exception_type(graph, &(Memory){0}, exception);
    g_assert(size >= CHANGE_BYTES || g_strcmp0(type, "Overflow") == 0);
    closure_graph_destroy(graph);
    image_cache_destroy(images);
    return 0;
}
