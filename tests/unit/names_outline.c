#include "units.h"

#include "arch/outline.h"

#include <elf.h>

#define LINKED_AT 0x401000

static Outline outline_of(const uint8_t *code, size_t size, uint64_t address) {
    Outline outline = {0};
    CU_ASSERT(instruction_outline(machine_find(EM_X86_64), &(CodeRange){{code, size}, address},
                                  address, (AbsoluteRange){0x400000, 0x100000}, &outline));
    CU_ASSERT_EQUAL(outline.size, size);
    return outline;
}

// Capstone refuses some bytes that the tables accept, but must agree wherever both give an answer.
UNIT_TEST(outlines_agree_with_full_decoding) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    size_t compared = 0;
    for (int round = 0; round < 50000; round++) {
        uint8_t code[MAX_INSTRUCTION_BYTES];
        for (size_t i = 0; i < sizeof code; i++)
            code[i] = (uint8_t)g_rand_int(random);
        size_t at = 0;
        if (round % 2)
            code[at++] = (uint8_t)g_rand_int_range(random, 0x40, 0x50);
        if (round % 3 == 0)
            code[at] = 0x0f;
        Outline outline;
        Instruction full;
        const CodeRange *bytes = &(CodeRange){{code, sizeof code}, LINKED_AT};
        if (!machine_find(EM_X86_64)->outline(bytes, LINKED_AT, (AbsoluteRange){0}, &outline) ||
            outline.is_padding || !machine_find(EM_X86_64)->decode(bytes, LINKED_AT, &full) ||
            (full.target && code[0] == 0x66))
            continue;
        compared++;
        CU_ASSERT_EQUAL(outline.size, full.size);
        if (full.target)
            CU_ASSERT_EQUAL(outline.addresses[0], full.target);
        if (full.operand_count == 1 && !full.operands[0].is_absolute)
            CU_ASSERT_EQUAL(outline.addresses[0], full.operands[0].address);
    }
    CU_ASSERT(compared > 20000);
}

UNIT_TEST(an_outline_has_no_address_in_its_shape) {
    static const uint8_t near_jump[] = {0x72, 0x10};
    static const uint8_t far_jump[] = {0x0f, 0x82, 0x00, 0x10, 0x00, 0x00};
    static const uint8_t one_closure[] = {0xbb, 0x10, 0x20, 0x41, 0x00};
    static const uint8_t another_closure[] = {0xbb, 0x18, 0x30, 0x42, 0x00};
    static const uint8_t constant[] = {0xbb, 0x43, 0x42, 0x0f, 0x00};
#define OUTLINE(code) outline_of(code, sizeof(code), LINKED_AT)
    CU_ASSERT_EQUAL(OUTLINE(near_jump).shape, OUTLINE(far_jump).shape);
    CU_ASSERT_EQUAL(OUTLINE(one_closure).shape, OUTLINE(another_closure).shape);
    CU_ASSERT_EQUAL(OUTLINE(one_closure).addresses[0], 0x412010);
    CU_ASSERT_NOT_EQUAL(OUTLINE(one_closure).shape, OUTLINE(constant).shape);
    CU_ASSERT_EQUAL(OUTLINE(constant).constant, 1000003);
#undef OUTLINE
}
