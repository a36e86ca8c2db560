// An x86-64 instruction is prefixes, an opcode, bytes that choose the operands, a displacement
// and an immediate, in that order. An address can stand in either of the last two.
#include "arch/x86_64/instruction.h"

#include "arch/x86_64/machine.h"

// Linux maps nothing below this, so a smaller number is no absolute address.
#define LOWEST_ADDRESS 0x10000

bool x86_64_is_in_group(const cs_insn *instruction, cs_group_type group) {
    return memchr(instruction->detail->groups, (int)group, instruction->detail->groups_count);
}

uint64_t x86_64_branch_target(const cs_insn *instruction) {
    const cs_x86 *x86 = &instruction->detail->x86;
    bool branches = x86_64_is_in_group(instruction, CS_GRP_JUMP) ||
                    x86_64_is_in_group(instruction, CS_GRP_CALL);
    return branches && x86->op_count == 1 && x86->operands[0].type == X86_OP_IMM
               ? (uint64_t)x86->operands[0].imm
               : 0;
}

static InstructionKind kind_of(const cs_insn *instruction) {
    switch (instruction->id) {
    case X86_INS_JMP:
        return INSTRUCTION_JUMP;
    case X86_INS_CALL:
        return INSTRUCTION_CALL;
    case X86_INS_RET:
        return INSTRUCTION_RETURN;
    case X86_INS_HLT:
    case X86_INS_INT3:
    case X86_INS_UD2:
        return INSTRUCTION_TRAP;
    case X86_INS_NOP:
    case X86_INS_ENDBR64:
        return INSTRUCTION_NOP;
    default:
        return x86_64_is_in_group(instruction, CS_GRP_JUMP) ? INSTRUCTION_CONDITIONAL_JUMP
                                                            : INSTRUCTION_OTHER;
    }
}

// The bits of the bytes from `start` up to `end`. An offset of 0 is capstone's "none".
static uint16_t byte_bits(unsigned start, unsigned end) {
    return start > 0 && start < end ? (uint16_t)((1U << end) - (1U << start)) : 0;
}

static uint16_t immediate_bits(const cs_insn *instruction) {
    return byte_bits(instruction->detail->x86.encoding.imm_offset, instruction->size);
}

// Capstone's disp_size is wrong after an operand-size prefix, so go by where the next part starts.
static uint16_t displacement_bits(const cs_insn *instruction) {
    const cs_x86_encoding *encoding = &instruction->detail->x86.encoding;
    bool has_immediate = encoding->imm_offset > encoding->disp_offset;
    return byte_bits(encoding->disp_offset,
                     has_immediate ? encoding->imm_offset : instruction->size);
}

// Capstone's `access` is unreliable in AT&T order, so go by the operand's place.
static AddressUse use_of(const cs_insn *instruction, size_t index) {
    if (instruction->id == X86_INS_LEA)
        return ADDRESS_TAKEN;
    bool only_reads = instruction->id == X86_INS_CMP || instruction->id == X86_INS_TEST ||
                      instruction->id == X86_INS_BT || instruction->id == X86_INS_PUSH ||
                      instruction->id == X86_INS_JMP || instruction->id == X86_INS_CALL ||
                      instruction->id == X86_INS_DIV || instruction->id == X86_INS_IDIV ||
                      instruction->id == X86_INS_MUL || instruction->id == X86_INS_IMUL;
    bool is_destination = index + 1 == instruction->detail->x86.op_count;
    return is_destination && !only_reads ? ADDRESS_STORED : ADDRESS_LOADED;
}

static bool read_operand(const cs_insn *instruction, size_t index, AddressOperand *out) {
    const cs_x86_op *operand = &instruction->detail->x86.operands[index];
    if (operand->type == X86_OP_IMM) {
        *out = (AddressOperand){(uint64_t)operand->imm, ADDRESS_TAKEN, true,
                                immediate_bits(instruction)};
        return operand->imm >= LOWEST_ADDRESS;
    }
    if (operand->type != X86_OP_MEM || operand->mem.segment != X86_REG_INVALID)
        return false;
    *out = (AddressOperand){(uint64_t)operand->mem.disp, use_of(instruction, index), true,
                            displacement_bits(instruction)};
    if (operand->mem.base == X86_REG_RIP) {
        out->address += instruction->address + instruction->size;
        out->is_absolute = false;
        return true;
    }
    if (operand->mem.base != X86_REG_INVALID || operand->mem.index != X86_REG_INVALID)
        out->use = ADDRESS_INDEXED;
    return operand->mem.disp >= LOWEST_ADDRESS;
}

// GHC checks the stack with `cmp %r15, %rax; jb`, and the heap with `cmp 856(%r13), %r12; ja`.
// Where its block layout puts the failing path first, the jumps are `jae` and `jbe`.
static bool checks_limit(const cs_insn *instruction) {
    const cs_x86_op *limit = &instruction->detail->x86.operands[0];
    return instruction->id == X86_INS_CMP &&
           ((limit->type == X86_OP_REG && limit->reg == X86_REG_R15) ||
            (limit->type == X86_OP_MEM && limit->mem.base == X86_REG_R13 &&
             limit->mem.disp == STG_HEAP_LIMIT_OFFSET));
}

// See branch_setup_xol_ops and push_setup_xol_ops in Linux's arch/x86/kernel/uprobes.c.
static bool is_emulated(const cs_insn *instruction) {
    return x86_64_branch_target(instruction) ||
           (instruction->id == X86_INS_PUSH &&
            instruction->detail->x86.operands[0].type == X86_OP_REG);
}

bool x86_64_decode(const CodeRange *range, uint64_t address, Instruction *out) {
    Bytes code = code_from(range, address);
    const cs_insn *instruction = disassemble(ARCHITECTURE_X86_64, code, address);
    if (!instruction || instruction->size > MAX_INSTRUCTION_BYTES)
        return false;
    *out = (Instruction){
        .address = address,
        .code = code.data,
        .size = (uint8_t)instruction->size,
        .kind = kind_of(instruction),
        .target = x86_64_branch_target(instruction),
        .is_emulated = is_emulated(instruction),
        .checks_limit = checks_limit(instruction),
        .jumps_if_room = instruction->id == X86_INS_JAE || instruction->id == X86_INS_JBE,
    };
    if (out->target) {
        out->target_bytes = immediate_bits(instruction);
        return true;
    }
    const cs_x86 *x86 = &instruction->detail->x86;
    size_t count = x86->op_count;
    // Making room on the C stack says nothing about what the code computes.
    out->has_constant = count > 0 && x86->operands[0].type == X86_OP_IMM &&
                        !(x86->operands[count - 1].type == X86_OP_REG &&
                          x86->operands[count - 1].reg == X86_REG_RSP);
    out->constant = out->has_constant ? x86->operands[0].imm : 0;
    out->is_atomic = x86->prefix[0] == X86_PREFIX_LOCK;
    for (size_t i = 0; i < count && out->operand_count < MAX_ADDRESS_OPERANDS; i++)
        out->operand_count += read_operand(instruction, i, &out->operands[out->operand_count]);
    return true;
}
