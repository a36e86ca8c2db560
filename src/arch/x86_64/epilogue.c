// Works out how to unwind a function that has no call-frame information, by running the rest of it
// symbolically. Only rsp and rbp are followed: at the `ret`, they say where the return address is,
// and the pops on the way say where the caller's registers were saved.
#include "arch/x86_64/instruction.h"
#include "arch/x86_64/machine.h"

#define SLOT 8
#define MAX_INSTRUCTIONS 2048
#define LARGEST_FRAME (1 << 24)
#define NO_REGISTER UINT8_MAX

// One way through the code. Operands are in terms of the registers at the start.
typedef struct {
    uint64_t address;
    Operand rsp;
    Operand rbp;
    int32_t pushed; // bytes pushed on the way, which the snapshot does not have
    UnwindRule restored;
} Path;

typedef enum { GO_ON, DEAD_END, RETURNED } Outcome;

static uint8_t callee_saved_number(const cs_x86_op *operand) {
    static const x86_reg by_number[REGISTER_COUNT] = {
        [X86_RBX] = X86_REG_RBX, [X86_RBP] = X86_REG_RBP, [X86_R12] = X86_REG_R12,
        [X86_R13] = X86_REG_R13, [X86_R14] = X86_REG_R14, [X86_R15] = X86_REG_R15};
    for (int number = 0; operand->type == X86_OP_REG && number < REGISTER_COUNT; number++) {
        if (by_number[number] == operand->reg)
            return (uint8_t)number;
    }
    return NO_REGISTER;
}

static bool is_register(const cs_x86_op *operand, x86_reg name) {
    return operand->type == X86_OP_REG && operand->reg == name;
}

static void pop_into(Path *path, uint8_t number) {
    if (path->pushed > 0)
        path->pushed -= SLOT;
    else if (number != NO_REGISTER)
        unwind_rule_add(&path->restored, (RegisterRule){number, true, path->rsp});
    path->rsp.offset += SLOT;
}

static Outcome move_rsp(Path *path, Operand from, int64_t amount) {
    if (llabs(amount) > LARGEST_FRAME || llabs(from.offset) > LARGEST_FRAME)
        return DEAD_END;
    from.offset += (int32_t)amount;
    path->pushed =
        from.base == path->rsp.base ? MAX(path->pushed + path->rsp.offset - from.offset, 0) : 0;
    path->rsp = from;
    return GO_ON;
}

static Outcome write_rsp(Path *path, unsigned operation, const cs_x86_op *source) {
    if (source->type == X86_OP_IMM && (operation == X86_INS_ADD || operation == X86_INS_SUB) &&
        source->imm != INT64_MIN)
        return move_rsp(path, path->rsp, operation == X86_INS_ADD ? source->imm : -source->imm);
    if (operation == X86_INS_MOV && is_register(source, X86_REG_RBP))
        return move_rsp(path, path->rbp, 0);
    if (operation == X86_INS_LEA && source->mem.index == X86_REG_INVALID &&
        (source->mem.base == X86_REG_RBP || source->mem.base == X86_REG_RSP))
        return move_rsp(path, source->mem.base == X86_REG_RBP ? path->rbp : path->rsp,
                        source->mem.disp);
    return operation == X86_INS_CMP || operation == X86_INS_TEST ? GO_ON : DEAD_END;
}

// In AT&T syntax the destination comes last.
static Outcome execute(Path *path, const cs_insn *instruction, GArray *branches) {
    const cs_x86 *x86 = &instruction->detail->x86;
    path->address += instruction->size;
    switch (instruction->id) {
    case X86_INS_RET:
        return path->pushed == 0 ? RETURNED : DEAD_END;
    case X86_INS_PUSH:
        return move_rsp(path, path->rsp, -SLOT);
    case X86_INS_POP:
        pop_into(path, callee_saved_number(&x86->operands[0]));
        return GO_ON;
    case X86_INS_LEAVE:
        move_rsp(path, path->rbp, 0);
        pop_into(path, X86_RBP);
        return GO_ON;
    case X86_INS_JMP:
        // A jump through a table stays in the function, and so most likely does the code after it.
        if (x86->operands[0].type == X86_OP_REG)
            g_array_append_val(branches, *path);
        path->address = x86_64_branch_target(instruction);
        return path->address ? GO_ON : DEAD_END;
    case X86_INS_HLT:
    case X86_INS_INT3:
    case X86_INS_UD2:
        return DEAD_END;
    default:
        break;
    }
    if (x86_64_is_in_group(instruction, CS_GRP_JUMP)) {
        Path taken = *path;
        taken.address = x86_64_branch_target(instruction);
        g_array_append_val(branches, taken);
    } else if (x86->op_count == 2 && is_register(&x86->operands[1], X86_REG_RSP)) {
        return write_rsp(path, instruction->id, &x86->operands[0]);
    } else if (instruction->id == X86_INS_MOV && is_register(&x86->operands[0], X86_REG_RSP) &&
               is_register(&x86->operands[1], X86_REG_RBP)) {
        path->rbp = path->rsp;
    }
    return GO_ON;
}

bool x86_64_epilogue_rule(const CodeRange *code, uint64_t address, UnwindRule *out) {
    g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) branches = g_array_new(false, false, sizeof(Path));
    Path path = {address, .rsp = {X86_RSP}, .rbp = {X86_RBP}};
    for (guint next_branch = 0; g_hash_table_size(visited) < MAX_INSTRUCTIONS;) {
        const cs_insn *instruction =
            g_hash_table_add(visited, as_key(path.address))
                ? disassemble(ARCHITECTURE_X86_64, code_from(code, path.address), path.address)
                : NULL;
        Outcome outcome = instruction ? execute(&path, instruction, branches) : DEAD_END;
        if (outcome == RETURNED) {
            pop_into(&path, X86_RIP);
            *out = path.restored;
            out->frame = path.rsp;
            return true;
        }
        if (outcome == DEAD_END && next_branch == branches->len)
            break;
        if (outcome == DEAD_END)
            path = g_array_index(branches, Path, next_branch++);
    }
    return false;
}
