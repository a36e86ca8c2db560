// Haskell code calls by storing the address of its return point on the stack, and then jumping. So
// the callee is the target of the first jump after an instruction that mentions the return point.
#include "code/callee.h"

#include "binary/instructions.h"

#define LONGEST_PROCEDURE (64 * KIB)
#define LONGEST_CALL 64

static bool takes_address(const Instruction *instruction, uint64_t address) {
    for (size_t i = 0; i < instruction->operand_count; i++) {
        if (instruction->operands[i].use == ADDRESS_TAKEN &&
            instruction->operands[i].address == address)
            return true;
    }
    return false;
}

static uint64_t next_jump_target(const Binary *binary, uint64_t at) {
    Instruction instruction;
    for (int i = 0; i < LONGEST_CALL && instruction_at(binary, at, &instruction); i++) {
        if (instruction_branches(&instruction))
            return instruction.kind == INSTRUCTION_JUMP ? instruction.target : 0;
        at = instruction_end(&instruction);
    }
    return 0;
}

// Info tables lie between a procedure's blocks, so this decodes at every byte.
uint64_t frame_callee(const Site *frame) {
    const CodeIndex *index = frame->image ? frame->image->index : NULL;
    if (!index || frame->in_runtime || !frame->shape.type)
        return 0;
    uint64_t callee = 0;
    for (uint64_t at = frame->procedure;
         at == frame->procedure || !info_is_entry(index->binary, at); at++) {
        Instruction instruction;
        if (at - frame->procedure > LONGEST_PROCEDURE)
            return 0;
        if (!instruction_at(index->binary, at, &instruction) ||
            !takes_address(&instruction, frame->address))
            continue;
        uint64_t target = next_jump_target(index->binary, instruction_end(&instruction));
        if (!info_is_entry(index->binary, target) || (callee && target != callee))
            return 0;
        callee = target;
    }
    return code_index_in_runtime(index, callee, true) ? 0 : callee;
}
