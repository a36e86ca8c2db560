// Reading and unwinding aarch64 code, on any CPU.
#include "units.h"

#include "arch/outline.h"

#include <elf.h>

#define LINKED_AT UINT64_C(0x401000)
#define GOT_AT (LINKED_AT + 0x3000)
#define CODE(...) code_of((const uint32_t[]){__VA_ARGS__}, sizeof((const uint32_t[]){__VA_ARGS__}))

static const uint64_t got[] = {0, 0, 0x500010};

static CodeRange code_of(const uint32_t *words, size_t size) {
    return (CodeRange){
        {(const uint8_t *)words, size}, LINKED_AT, {(const uint8_t *)got, sizeof got}, GOT_AT};
}

static const Machine *arm(void) {
    return machine_find(EM_AARCH64);
}

static Instruction decoded(const CodeRange *code, uint64_t index) {
    Instruction instruction = {0};
    CU_ASSERT(arm()->decode(code, LINKED_AT + 4 * index, &instruction));
    return instruction;
}

UNIT_TEST(an_address_is_joined_from_its_page_and_its_offset) {
    CodeRange code = CODE(0xf0000011,  // adrp x17, GOT_AT
                          0xaa0203e1,  // mov x1, x2
                          0x9108c232,  // add x18, x17, #0x230
                          0xf9400620,  // ldr x0, [x17, #8]
                          0xf9400a31,  // ldr x17, [x17, #16]
                          0xf9400620); // ldr x0, [x17, #8]
    CU_ASSERT_EQUAL(decoded(&code, 0).operand_count, 0);
    CU_ASSERT_EQUAL(decoded(&code, 2).operands[0].address, GOT_AT + 0x230);
    CU_ASSERT_EQUAL(decoded(&code, 3).operands[0].address, GOT_AT + 8);
    CU_ASSERT_EQUAL(decoded(&code, 3).operands[0].use, ADDRESS_LOADED);
    CU_ASSERT_EQUAL(decoded(&code, 4).operands[0].address, got[2]);
    CU_ASSERT_EQUAL(decoded(&code, 4).operands[0].use, ADDRESS_TAKEN);
    CU_ASSERT_EQUAL(decoded(&code, 5).operand_count, 0);
}

UNIT_TEST(an_instruction_that_the_linker_has_moved_is_read_in_its_place) {
    CodeRange code = CODE(0xf0000011,  // adrp x17, GOT_AT
                          0x14000002,  // b .+8
                          0xd65f03c0,  // ret
                          0xf9400a31,  // ldr x17, [x17, #16]
                          0x17fffffe); // b .-8
    CU_ASSERT_EQUAL(decoded(&code, 1).kind, INSTRUCTION_OTHER);
    CU_ASSERT_EQUAL(decoded(&code, 1).operands[0].address, got[2]);
    for (uint64_t i = 0; i < 5; i++) {
        Outline outline = {0};
        instruction_outline(arm(), &code, LINKED_AT + 4 * i, (AbsoluteRange){0}, &outline);
        CU_ASSERT_EQUAL(outline.is_padding, i >= 3);
    }
}

UNIT_TEST(llvms_jumps_and_heap_checks_are_known) {
    CodeRange code = CODE(0x94000040,  // bl .+0x100
                          0xd65f03c0,  // ret
                          0xf941ae69,  // ldr x9, [x19, #856]
                          0xeb15013f,  // cmp x9, x21
                          0x54000042,  // b.hs .+8
                          0xf9001291); // str x17, [x20, #0x20]
    CU_ASSERT_EQUAL(decoded(&code, 0).kind, INSTRUCTION_JUMP);
    CU_ASSERT_EQUAL(decoded(&code, 0).target, LINKED_AT + 0x100);
    CU_ASSERT(decoded(&code, 3).checks_limit);
    CU_ASSERT(decoded(&code, 4).jumps_if_room);
    Instruction store = decoded(&code, 5);
    CHECK_NEW_TEXT(arm()->print(&store, true), "str     x17, [Sp, #0x20]");
}

// Our decoder is made of bit masks, so capstone's text is an independent answer.
UNIT_TEST(targets_and_masks_agree_with_capstone) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    size_t compared = 0;
    for (int round = 0; round < 50000; round++) {
        uint32_t word = g_rand_int(random);
        CodeRange code = code_of(&word, sizeof word);
        Instruction instruction = decoded(&code, 0);
        g_autofree char *text = arm()->print(&instruction, false);
        const char *number = strrchr(text, '#');
        bool is_branch = g_regex_match_simple("^(bl?|b\\.[a-z]+|[ct]bn?z) ", text, 0, 0);
        bool is_mask = g_regex_match_simple("^(ands?|eor|tst) .*, #0x[0-9a-f]+$", text, 0, 0) &&
                       !strstr(text, " ls") && !strstr(text, "asr") && !strstr(text, "ror");
        CU_ASSERT(is_branch == (instruction.target != 0) || g_str_has_prefix(text, ".inst"));
        if (!is_branch && !is_mask)
            continue;
        compared++;
        CU_ASSERT_EQUAL(g_ascii_strtoull(number + 1, NULL, 0),
                        is_branch ? instruction.target : (uint64_t)instruction.constant);
    }
    CU_ASSERT(compared > 2000);
}

static bool read_own_address(void *context, uint64_t address, void *out, size_t size) {
    memcpy(out, &address, size);
    return true;
}

// Each word of the stack holds its own address, so a value tells where it came from.
static Registers caller_from(const CodeRange *code, uint64_t index) {
    Registers registers = {{[REGISTER_SP] = 0x1000, [REGISTER_LINK] = 0x77, [STG_SP] = 0x88}};
    UnwindRule rule;
    CU_ASSERT_FATAL(arm()->unwinding.epilogue_rule(code, LINKED_AT + 4 * index, &rule));
    CU_ASSERT(unwind_rule_apply(&rule, &(Memory){read_own_address}, &registers));
    return registers;
}

UNIT_TEST(a_function_with_no_rules_is_unwound_from_any_instruction) {
    CodeRange code = CODE(0xd503233f,  // paciasp
                          0xa9bd7bfd,  // stp x29, x30, [sp, #-48]!
                          0xa90153f3,  // stp x19, x20, [sp, #16]
                          0x94000040,  // bl .+0x100
                          0xa94153f3,  // ldp x19, x20, [sp, #16]
                          0xa8c37bfd,  // ldp x29, x30, [sp], #48
                          0xd50323bf,  // autiasp
                          0xd65f03c0); // ret
    for (uint64_t i = 0; i < 8; i++) {
        Registers caller = caller_from(&code, i);
        bool has_frame = i >= 2 && i <= 5;
        CU_ASSERT_EQUAL(caller.values[REGISTER_SP], has_frame ? 0x1030 : 0x1000);
        CU_ASSERT_EQUAL(caller.values[REGISTER_PC], has_frame ? 0x1008 : 0x77);
        CU_ASSERT_EQUAL(caller.values[STG_SP], i == 3 || i == 4 ? 0x1018 : 0x88);
    }
}

UNIT_TEST(a_signals_frame_holds_the_interrupted_registers) {
    CodeRange code = CODE(0xd2801168,  // mov x8, #139
                          0xd4000001); // svc #0
    Registers interrupted = caller_from(&code, 0);
    CU_ASSERT_EQUAL(interrupted.values[STG_SP], 0x1000 + 312 + 20 * 8);
    CU_ASSERT_EQUAL(interrupted.values[REGISTER_SP], 0x1000 + 312 + 31 * 8);
    CU_ASSERT_EQUAL(interrupted.values[REGISTER_PC], 0x1000 + 312 + 32 * 8);
}
