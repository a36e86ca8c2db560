#include "binary/instructions.h"

bool instruction_at(const Binary *binary, uint64_t address, Instruction *out) {
    if (!binary_machine(binary)->decode(binary_from(binary, address), address, out))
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
