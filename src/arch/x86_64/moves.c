// Reads the instructions with which GHC moves pointers. Any other is only measured, and is taken to
// overwrite its destination if that is plain from its opcode.
#include "arch/x86_64/machine.h"
#include "arch/x86_64/parts.h"

enum {
    OPCODE_COMPARE = 0x39,
    OPCODE_COMPARE_WITH_MEMORY = 0x3b,
    OPCODE_WIDEN = 0x63,
    OPCODE_ARITHMETIC = 0x81, // with a number; two more with a small one
    OPCODE_STORE = 0x89,
    OPCODE_LOAD = 0x8b,
    OPCODE_LEA = 0x8d,
    OPCODE_RETURN = 0xc3,
    OPCODE_STORE_NUMBER = 0xc7,
    OPCODE_FIRST_PLAIN_JUMP = 0xe0,
    OPCODE_INDIRECT = 0xff,
};

// What the ModRM byte adds to an opcode, and the conditions of a jump.
enum { ADD = 0, AND = 4, SUBTRACT = 5, COMPARE = 7, JUMP = 4 };
enum { ABOVE_OR_EQUAL = 3, BELOW_OR_EQUAL = 6, ABOVE = 7 };

static const uint8_t places[] = {X86_RAX,
                                 X86_RCX,
                                 X86_RDX,
                                 X86_RBX,
                                 X86_RSP,
                                 X86_RBP,
                                 X86_RSI,
                                 X86_RDI,
                                 X86_R8,
                                 X86_R9,
                                 X86_R10,
                                 X86_R11,
                                 X86_R12,
                                 X86_R13,
                                 X86_R14,
                                 X86_R15,
                                 [NO_NUMBER] = NO_PLACE};

static Move arithmetic(const Parts *parts) {
    uint8_t to = places[parts->base];
    int32_t number = (int32_t)parts->immediate;
    if (parts->reg == ADD || (parts->reg == SUBTRACT && number != INT32_MIN))
        return (Move){MOVE_ADD, to, to, parts->reg == ADD ? number : -number};
    bool keeps = parts->reg == COMPARE || (parts->reg == AND && number == -8);
    return (Move){keeps ? MOVE_ADD : MOVE_ADDRESS, to, to};
}

static Move move_of(const Parts *parts) {
    uint8_t reg = places[parts->reg];
    uint8_t base = places[parts->base];
    int32_t offset = (int32_t)parts->displacement;
    bool is_plain = !parts->is_in_memory;
    // Of the longer opcodes, cmov, imul, movzx and movsx write an ordinary register.
    if (parts->is_escaped)
        return (Move){MOVE_ADDRESS,
                      parts->opcode >> 4 == 4 || (parts->opcode >= 0xaf && parts->opcode < 0xc0)
                          ? reg
                          : NO_PLACE};
    switch (parts->opcode) {
    case OPCODE_STORE:
        return (Move){is_plain ? MOVE_ADD : MOVE_STORE, base, reg, offset};
    case OPCODE_LOAD:
        return (Move){is_plain ? MOVE_ADD : MOVE_LOAD, reg, base, offset};
    case OPCODE_LEA:
        return (Move){base == NO_PLACE ? MOVE_ADDRESS : MOVE_ADD, reg, base, offset};
    case OPCODE_STORE_NUMBER:
        return (Move){is_plain ? MOVE_ADDRESS : MOVE_STORE_ADDRESS, base, .offset = offset};
    case OPCODE_WIDEN:
        return (Move){MOVE_ADDRESS, reg};
    case OPCODE_ARITHMETIC:
    case OPCODE_ARITHMETIC + 2:
        return is_plain ? arithmetic(parts) : (Move){MOVE_ADDRESS, NO_PLACE};
    default:
        // Below the comparisons lie add, xor and their like, whose second bit tells which way.
        if (parts->form == 'm' && parts->opcode < OPCODE_COMPARE - 1 &&
            (is_plain || parts->opcode & 2))
            return (Move){MOVE_ADDRESS, parts->opcode & 2 ? reg : base};
        return (Move){MOVE_ADDRESS, parts->form == 'v' ? base : NO_PLACE};
    }
}

// See checks_limit, in instruction.c.
static bool checks_limit(const Parts *parts) {
    return parts->opcode == OPCODE_COMPARE
               ? parts->reg == NUMBER_R15
               : parts->opcode == OPCODE_COMPARE_WITH_MEMORY && parts->base == NUMBER_R13 &&
                     parts->displacement == STG_HEAP_LIMIT_OFFSET;
}

bool x86_64_read_step(const CodeRange *code, uint64_t address, CodeStep *out) {
    Parts parts;
    if (!x86_64_measure(code_from(code, address), &parts)) {
        Instruction rare;
        if (!x86_64_decode(code, address, &rare))
            return false;
        *out = (CodeStep){instruction_end(&rare), rare.kind, rare.target};
        return true;
    }
    *out = (CodeStep){address + parts.size};
    if (parts.form == 'j' || parts.form == 'J') {
        out->kind = parts.opcode >= OPCODE_FIRST_PLAIN_JUMP ? INSTRUCTION_JUMP
                                                            : INSTRUCTION_CONDITIONAL_JUMP;
        out->target = out->end + parts.immediate;
        out->jumps_if_room =
            parts.opcode % 16 == ABOVE_OR_EQUAL || parts.opcode % 16 == BELOW_OR_EQUAL;
        out->jumps_if_above =
            out->kind == INSTRUCTION_CONDITIONAL_JUMP && parts.opcode % 16 == ABOVE;
    } else if (!parts.is_escaped && parts.opcode == OPCODE_INDIRECT && parts.reg == JUMP) {
        out->kind = INSTRUCTION_JUMP;
        out->slot = parts.is_rip_relative ? out->end + parts.displacement : 0;
    } else if (!parts.is_escaped && parts.opcode == OPCODE_RETURN) {
        out->kind = INSTRUCTION_RETURN;
    } else {
        out->checks_limit = !parts.is_escaped && checks_limit(&parts);
        out->taken = parts.opcode != OPCODE_LEA ? parts.immediate
                     : parts.is_rip_relative    ? out->end + parts.displacement
                                                : 0;
        out->moves[0] = move_of(&parts);
        out->move_count = out->moves[0].to != NO_PLACE;
    }
    return true;
}
