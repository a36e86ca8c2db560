#include "binary/disassembler.h"

#include "arch/x86_64/instruction.h"

const cs_insn *disassemble(const Binary *binary, uint64_t address) {
    return x86_64_disassemble(binary_from(binary, address), address);
}

bool instruction_is_in(const cs_insn *instruction, cs_group_type group) {
    return memchr(instruction->detail->groups, (int)group, instruction->detail->groups_count);
}

uint64_t instruction_branch_target(const cs_insn *instruction) {
    const cs_x86 *x86 = &instruction->detail->x86;
    bool branches =
        instruction_is_in(instruction, CS_GRP_JUMP) || instruction_is_in(instruction, CS_GRP_CALL);
    return branches && x86->op_count == 1 && x86->operands[0].type == X86_OP_IMM
               ? (uint64_t)x86->operands[0].imm
               : 0;
}

uint64_t operand_address(const cs_insn *instruction, const cs_x86_op *operand) {
    if (operand->type == X86_OP_IMM)
        return (uint64_t)operand->imm;
    if (operand->type != X86_OP_MEM || operand->mem.index != X86_REG_INVALID)
        return 0;
    if (operand->mem.base == X86_REG_RIP)
        return instruction->address + instruction->size + (uint64_t)operand->mem.disp;
    return operand->mem.base == X86_REG_INVALID ? (uint64_t)operand->mem.disp : 0;
}
