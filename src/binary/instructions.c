#include "binary/instructions.h"

#define LONGEST_STUB_BYTES 24

bool instruction_at(const Binary *binary, uint64_t address, Instruction *out) {
    CodeRange code = binary_code_around(binary, address);
    if (!binary_machine(binary)->decode(&code, address, out))
        return false;
    uint8_t kept = 0;
    for (size_t i = 0; i < out->operand_count; i++) {
        AddressOperand operand = out->operands[i];
        if (!operand.is_absolute ||
            (binary_base(binary) != 0 && binary_segment_at(binary, operand.address)))
            out->operands[kept++] = operand;
    }
    out->operand_count = kept;
    if (kept > 0 && out->operands[0].is_absolute && out->operands[0].use == ADDRESS_TAKEN)
        out->has_constant = false;
    return true;
}

// A stub may start with a mark for the CPU, and may take a few instructions to form an address.
uint64_t stub_slot(const Binary *binary, uint64_t stub) {
    Instruction instruction;
    for (uint64_t at = stub;
         at < stub + LONGEST_STUB_BYTES && instruction_at(binary, at, &instruction);
         at += instruction.size) {
        if (instruction.kind == INSTRUCTION_JUMP && instruction.operand_count == 1 &&
            instruction.operands[0].use == ADDRESS_LOADED)
            return instruction.operands[0].address;
        if (instruction_branches(&instruction))
            break;
    }
    return 0;
}
