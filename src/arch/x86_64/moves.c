#include "arch/x86_64/instruction.h"
#include "arch/x86_64/machine.h"

#define NO_REGISTER UINT8_MAX

// To write the low half of a register clears the rest. Smaller parts never hold a pointer before.
static uint8_t place_of(x86_reg name) {
    static const x86_reg names[][2] = {
        [X86_RAX] = {X86_REG_RAX, X86_REG_EAX},  [X86_RBX] = {X86_REG_RBX, X86_REG_EBX},
        [X86_RCX] = {X86_REG_RCX, X86_REG_ECX},  [X86_RDX] = {X86_REG_RDX, X86_REG_EDX},
        [X86_RSI] = {X86_REG_RSI, X86_REG_ESI},  [X86_RDI] = {X86_REG_RDI, X86_REG_EDI},
        [X86_RBP] = {X86_REG_RBP, X86_REG_EBP},  [X86_RSP] = {X86_REG_RSP, X86_REG_ESP},
        [X86_R8] = {X86_REG_R8, X86_REG_R8D},    [X86_R9] = {X86_REG_R9, X86_REG_R9D},
        [X86_R10] = {X86_REG_R10, X86_REG_R10D}, [X86_R11] = {X86_REG_R11, X86_REG_R11D},
        [X86_R12] = {X86_REG_R12, X86_REG_R12D}, [X86_R13] = {X86_REG_R13, X86_REG_R13D},
        [X86_R14] = {X86_REG_R14, X86_REG_R14D}, [X86_R15] = {X86_REG_R15, X86_REG_R15D}};
    for (size_t place = 0; name != X86_REG_INVALID && place < G_N_ELEMENTS(names); place++) {
        if (names[place][0] == name || names[place][1] == name)
            return (uint8_t)place;
    }
    return NO_REGISTER;
}

static uint8_t register_of(const cs_x86_op *operand) {
    return operand->type == X86_OP_REG ? place_of(operand->reg) : NO_REGISTER;
}

static uint8_t base_of(const cs_x86_op *operand) {
    return operand->type == X86_OP_MEM && operand->mem.index == X86_REG_INVALID
               ? place_of(operand->mem.base)
               : NO_REGISTER;
}

static Move write_register(unsigned operation, const cs_x86_op *source, uint8_t to) {
    bool is_move = operation == X86_INS_MOV;
    if (is_move && register_of(source) != NO_REGISTER)
        return (Move){MOVE_ADD, to, register_of(source)};
    if ((is_move || operation == X86_INS_LEA) && base_of(source) != NO_REGISTER)
        return (Move){is_move ? MOVE_LOAD : MOVE_ADD, to, base_of(source),
                      (int32_t)source->mem.disp};
    int32_t number = source->type == X86_OP_IMM ? (int32_t)source->imm : INT32_MIN;
    if ((operation == X86_INS_ADD || operation == X86_INS_SUB) && number != INT32_MIN)
        return (Move){MOVE_ADD, to, to, operation == X86_INS_ADD ? number : -number};
    if (operation == X86_INS_AND && number == -8)
        return (Move){MOVE_UNTAG, to, to};
    return (Move){MOVE_ADDRESS, to};
}

// In AT&T syntax the destination comes last.
size_t x86_64_read_moves(const Instruction *instruction, Move out[MAX_MOVES]) {
    const cs_insn *decoded = disassemble(
        ARCHITECTURE_X86_64, (Bytes){instruction->code, instruction->size}, instruction->address);
    if (!decoded || decoded->detail->x86.op_count < 2 || decoded->id == X86_INS_CMP ||
        decoded->id == X86_INS_TEST)
        return 0;
    const cs_x86_op *source = decoded->detail->x86.operands;
    const cs_x86_op *destination = source + decoded->detail->x86.op_count - 1;
    if (register_of(destination) != NO_REGISTER)
        *out = write_register(decoded->id, source, register_of(destination));
    else if (base_of(destination) != NO_REGISTER)
        *out = (Move){register_of(source) != NO_REGISTER ? MOVE_STORE : MOVE_STORE_ADDRESS,
                      base_of(destination), register_of(source), (int32_t)destination->mem.disp};
    else
        return 0;
    return 1;
}
