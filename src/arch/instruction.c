#include "arch/instruction.h"

bool instruction_branches(const Instruction *instruction) {
    InstructionKind kind = instruction->kind;
    return kind == INSTRUCTION_JUMP || kind == INSTRUCTION_CONDITIONAL_JUMP ||
           kind == INSTRUCTION_CALL || kind == INSTRUCTION_RETURN;
}

bool instruction_falls_through(const Instruction *instruction) {
    InstructionKind kind = instruction->kind;
    return kind != INSTRUCTION_JUMP && kind != INSTRUCTION_RETURN && kind != INSTRUCTION_TRAP;
}

void instruction_mask_addresses(const Instruction *instruction,
                                uint8_t out[MAX_INSTRUCTION_BYTES]) {
    unsigned masked = instruction->target_bytes;
    for (size_t i = 0; i < instruction->operand_count; i++)
        masked |= instruction->operands[i].bytes;
    for (size_t i = 0; i < instruction->size; i++)
        out[i] = masked >> i & 1 ? 0 : instruction->code[i];
}
