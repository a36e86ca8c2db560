// GHC checks the stack with `cmp %r15, %rax; jb`, and the heap with `cmp 856(%r13), %r12; ja`.
// Where its block layout puts the failing path first, the jumps are `jae` and `jbe`.
#include "arch/breakpoints.h"

#include "arch/x86_64/instruction.h"

static const cs_insn *decode(const Instruction *instruction) {
    return x86_64_disassemble((Bytes){instruction->code, instruction->size}, instruction->address);
}

// See branch_setup_xol_ops and push_setup_xol_ops in Linux's arch/x86/kernel/uprobes.c.
bool instruction_is_emulated(const Instruction *instruction) {
    const cs_insn *decoded = decode(instruction);
    return instruction->target || (decoded && decoded->id == X86_INS_PUSH &&
                                   decoded->detail->x86.operands[0].type == X86_OP_REG);
}

bool instruction_checks_limit(const Instruction *instruction, int64_t heap_limit) {
    const cs_insn *decoded = decode(instruction);
    if (!decoded || decoded->id != X86_INS_CMP)
        return false;
    const cs_x86_op *limit = &decoded->detail->x86.operands[0];
    return (limit->type == X86_OP_REG && limit->reg == X86_REG_R15) ||
           (limit->type == X86_OP_MEM && limit->mem.base == X86_REG_R13 &&
            limit->mem.disp == heap_limit);
}

bool instruction_jumps_if_room(const Instruction *instruction) {
    const cs_insn *decoded = decode(instruction);
    return decoded && (decoded->id == X86_INS_JAE || decoded->id == X86_INS_JBE);
}
