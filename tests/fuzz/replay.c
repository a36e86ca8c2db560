// The input chooses a moment saved from a real program, and is then a list of changes to its
// thread's registers and memory. So capture and unwinding go through C code and the runtime too.
#include "../fixtures/replay.h"
#include "fuzzer.h"

#include <zstd.h>

__asm__(".pushsection .rodata\n"
        "packed_cases: .incbin \"tests/replays/x86_64-ghc-9.6.6-threaded.zst\"\n"
        "packed_arm_cases: .incbin \"tests/replays/aarch64-ghc-9.6.6-threaded.zst\"\n"
        "packed_cases_end:\n"
        ".popsection");
extern const uint8_t packed_cases[];
extern const uint8_t packed_arm_cases[];
extern const uint8_t packed_cases_end[];

typedef struct {
    uint8_t piece; // of memory; the last number stands for the registers
    uint8_t how;
    uint16_t word;
    uint32_t value;
} Change;

static uint64_t value_of(Change change, uint64_t old, const Registers *registers) {
    uint64_t nudge = (uint64_t)(int8_t)change.value;
    switch (change.how % 4) {
    case 0:
        return old + nudge * WORD;
    case 1:
        return registers->values[(change.value >> 8) % REGISTER_COUNT] + nudge;
    case 2:
        return (uint64_t)(int32_t)change.value;
    default:
        return old ^ UINT64_C(1) << change.value % 64;
    }
}

static void apply(Registers *registers, const GArray *pieces, void *context) {
    const Bytes *input = context;
    for (size_t at = 0; at + sizeof(Change) <= input->size; at += sizeof(Change)) {
        Change change;
        memcpy(&change, input->data + at, sizeof change);
        size_t index = change.piece % (pieces->len + 1);
        Bytes place = index < pieces->len
                          ? g_array_index(pieces, SavedPiece, index).bytes
                          : (Bytes){(const uint8_t *)registers->values, sizeof registers->values};
        if (place.size < WORD)
            continue;
        uint8_t *word = (uint8_t *)place.data + change.word % (place.size / WORD) * WORD;
        memcpy(word, &(uint64_t){value_of(change, load_u64(word), registers)}, WORD);
    }
}

typedef struct {
    Architecture architecture;
    Bytes saved;
} Case;

static void add_cases(GArray *cases, Architecture architecture, const uint8_t *packed,
                      const uint8_t *end) {
    static uint8_t unpacked[2][MIB];
    uint8_t *all = unpacked[architecture];
    size_t size = ZSTD_decompress(all, MIB, packed, (size_t)(end - packed));
    g_assert(!ZSTD_isError(size));
    for (Cursor cursor = cursor_over((Bytes){all, size}); cursor.remaining > 0;) {
        const uint8_t *start = cursor.at;
        g_free(replay_run(architecture, &cursor));
        g_array_append_vals(cases, (&(Case){architecture, {start, (size_t)(cursor.at - start)}}),
                            1);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static GArray *cases;
    if (!cases) {
        cases = g_array_new(false, false, sizeof(Case));
        add_cases(cases, ARCHITECTURE_X86_64, packed_cases, packed_arm_cases);
        add_cases(cases, ARCHITECTURE_AARCH64, packed_arm_cases, packed_cases_end);
    }
    g_assert(cases->len > 0);
    if (size == 0)
        return 0;
    Case chosen = g_array_index(cases, Case, data[0] % cases->len);
    g_autofree uint8_t *copy = g_memdup2(chosen.saved.data, chosen.saved.size);
    Cursor cursor = cursor_over((Bytes){copy, chosen.saved.size});
    g_free(replay_run_changed(chosen.architecture, &cursor, apply, &(Bytes){data + 1, size - 1}));
    return 0;
}
