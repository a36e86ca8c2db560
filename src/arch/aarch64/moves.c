#include "arch/aarch64/encoding.h"
#include "arch/aarch64/machine.h"

// Number 31 is the stack pointer as a base, but zero as a value.
static Move access_move(const ArmAccess *access, unsigned value, unsigned base, int32_t offset) {
    if (access->loads)
        return (Move){MOVE_LOAD, aarch64_registers[value], aarch64_registers[base], offset};
    return (Move){value == ARM_SP ? MOVE_STORE_ADDRESS : MOVE_STORE, aarch64_registers[base],
                  aarch64_registers[value], offset};
}

// Some versions of GHC build the mask in a register first.
static bool may_untag(uint32_t word) {
    int64_t mask;
    return (word & 0xffe0fc00) == 0x8a000000 ||
           ((word & 0xff800000) == 0x92000000 && arm_read_constant(word, &mask) && mask == -8);
}

static size_t read_moves(const Instruction *instruction, Move out[MAX_MOVES]) {
    uint32_t word = load_u32(instruction->code);
    unsigned to = arm_destination(word);
    unsigned from = arm_source(word);
    bool may_copy = instruction->operand_count == 0;
    ArmAccess access;
    if (may_copy && arm_read_access(word, &access) && access.is_whole_register) {
        out[0] = access_move(&access, to, from, access.offset);
        out[1] = access_move(&access, arm_second_of_pair(word), from, access.offset + 8);
        // The load that overwrites the base must come last.
        if (access.is_pair && to == from) {
            Move first = out[0];
            out[0] = out[1];
            out[1] = first;
        }
        size_t count = access.is_pair ? 2 : 1;
        if (access.base_change)
            out[count++] = (Move){MOVE_ADD, aarch64_registers[from], aarch64_registers[from],
                                  access.base_change};
        return count;
    }
    // The collector loads a closure's header with ldar or ldapr, and its type as half a word.
    bool acquires = (word & 0xfffffc00) == 0xc8dffc00 || (word & 0xfffffc00) == 0xf8bfc000;
    if (may_copy &&
        (acquires || ((word & 0xfec00000) == 0xb8400000 && arm_read_access(word, &access)))) {
        *out = (Move){MOVE_LOAD, aarch64_registers[to], aarch64_registers[from],
                      acquires ? 0 : access.offset};
        return 1;
    }
    if (!may_copy && instruction->operands[0].use == ADDRESS_LOADED && arm_writes(word, to)) {
        *out = (Move){MOVE_LOAD, aarch64_registers[to], NO_PLACE};
        return 1;
    }
    if (may_copy && arm_is_arithmetic(word) && !arm_sets_flags(word))
        *out = (Move){MOVE_ADD, aarch64_registers[to], aarch64_registers[from],
                      (int32_t)arm_addend(word)};
    else if (to == ARM_SP || !arm_writes(word, to))
        return 0;
    else if ((word & 0xffe0ffe0) == 0xaa0003e0 && arm_bits(word, 16, 5) != ARM_SP) // mov
        *out = (Move){MOVE_ADD, aarch64_registers[to], aarch64_registers[arm_bits(word, 16, 5)]};
    else if (may_untag(word))
        *out = (Move){MOVE_ADD, aarch64_registers[to], aarch64_registers[from]};
    else
        *out = (Move){MOVE_ADDRESS, aarch64_registers[to]};
    return 1;
}

bool aarch64_read_step(const CodeRange *code, uint64_t address, CodeStep *out) {
    Instruction instruction;
    if (!aarch64_decode(code, address, &instruction))
        return false;
    const AddressOperand *operand = instruction.operands;
    *out = (CodeStep){
        instruction_end(&instruction),
        instruction.kind,
        instruction.target,
        instruction.operand_count > 0 && operand->use == ADDRESS_LOADED ? operand->address : 0,
        instruction.operand_count > 0 && operand->use == ADDRESS_TAKEN ? operand->address : 0,
        instruction.checks_limit,
        instruction.jumps_if_room};
    enum { HIGHER = 8 };
    uint32_t word = arm_word(code, address);
    out->jumps_if_above = arm_is_conditional_branch(word) && arm_bits(word, 0, 4) == HIGHER;
    out->move_count =
        instruction.kind == INSTRUCTION_OTHER ? read_moves(&instruction, out->moves) : 0;
    // A far jump puts its target together in a register.
    if (instruction.kind == INSTRUCTION_JUMP && !out->target)
        out->target = out->taken;
    return true;
}
