// Calls and frames in Arm's procedure call standard.
#include "arch/aarch64/encoding.h"
#include "arch/aarch64/machine.h"

enum { SLOT = 8, FRAME_RECORD_BYTES = 16, CLONE_CALL = 220, CLONE3_CALL = 435 };
enum { LONGEST_STG_RUN = 48, LONGEST_CALL_ENDING = 6 }; // in instructions

#define POP_FRAME_RECORD 0xa8c17bfdU // ldp x29, x30, [sp], #16

// The frame pointer points to a record of the caller's frame pointer and the return address.
// Nothing says how large the frame is. But GCC and GHC put the record at the foot of a frame, so
// the caller's frame pointer is mostly its stack pointer too.
const UnwindRule aarch64_frame_pointer_rule = {
    .frame = {ARM_FRAME_POINTER, .loads = true},
    .count = 2,
    .registers = {{ARM_FRAME_POINTER, true, {ARM_FRAME_POINTER}},
                  {REGISTER_PC, true, {ARM_FRAME_POINTER, .offset = SLOT}}},
};

// The C compiler gives StgRun a frame of its own around the assembly, and describes only that. So
// we follow the way out, StgReturn, which starts after the jump into Haskell.
bool aarch64_stg_run_rule(const CodeRange *code, uint64_t stg_run, UnwindRule *out) {
    for (uint64_t i = 0; i < LONGEST_STG_RUN; i++) {
        uint64_t at = stg_run + i * ARM_INSTRUCTION_BYTES;
        if (arm_is_register_branch(arm_word(code, at)))
            return aarch64_epilogue_rule(code, at + ARM_INSTRUCTION_BYTES, out);
    }
    return false;
}

bool aarch64_follows_call(const CodeRange *code, uint64_t return_address) {
    return return_address % ARM_INSTRUCTION_BYTES == 0 &&
           arm_is_call(arm_word_before(code, return_address, 1));
}

uint64_t aarch64_call_before(const CodeRange *code, uint64_t return_address) {
    return aarch64_call_target(return_address, arm_word_before(code, return_address, 1));
}

// GHC's own code generator pushes a frame record for each C call, and below it any arguments that
// have no register. LLVM's code pushes nothing.
uint32_t aarch64_foreign_call_bytes(const CodeRange *code, uint64_t return_address) {
    int64_t arguments = 0;
    for (uint64_t i = 0; i < LONGEST_CALL_ENDING && aarch64_follows_call(code, return_address);
         i++) {
        uint32_t word = arm_word(code, return_address + i * ARM_INSTRUCTION_BYTES);
        if (word == POP_FRAME_RECORD)
            return (uint32_t)MAX(arguments, 0) + FRAME_RECORD_BYTES;
        if (arm_is_far_branch(word) || arm_is_register_branch(word))
            break;
        if (arm_is_arithmetic(word) && arm_source(word) == ARM_SP &&
            arm_destination(word) == ARM_SP)
            arguments += arm_addend(word);
    }
    return 0;
}

// The call returns 0 in the new thread. A fork gives no new stack.
bool aarch64_starts_thread(const CodeRange *code, uint64_t address, const Registers *registers) {
    uint32_t choice = arm_word_before(code, address, 2);
    return registers->values[REGISTER_ARGUMENT_1] == 0 &&
           arm_word_before(code, address, 1) == ARM_SVC &&
           ((choice == ARM_CHOOSE_CALL(CLONE_CALL) &&
             registers->values[REGISTER_ARGUMENT_2] != 0) ||
            choice == ARM_CHOOSE_CALL(CLONE3_CALL));
}
