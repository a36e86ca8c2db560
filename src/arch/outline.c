#include "arch/outline.h"

static void outline_decoded(Instruction *instruction, AbsoluteRange absolute, Outline *out) {
    *out = (Outline){instruction->size, instruction->kind == INSTRUCTION_NOP,
                     instruction->target && instruction->kind != INSTRUCTION_CALL};
    for (size_t i = 0; i < instruction->operand_count; i++) {
        AddressOperand *operand = &instruction->operands[i];
        if (!operand->is_absolute || operand->address - absolute.start < absolute.size)
            out->addresses[out->address_count++] = operand->address;
        else
            operand->bytes = 0;
    }
    if (instruction->target && out->address_count == 0)
        out->addresses[out->address_count++] = instruction->target;
    uint8_t masked[MAX_INSTRUCTION_BYTES] = {0};
    instruction_mask_addresses(instruction, masked);
    for (size_t i = 0; i < instruction->size; i++)
        out->shape = hash_mix(out->shape, masked[i]);
}

bool instruction_outline(const Machine *machine, const CodeRange *code, uint64_t address,
                         AbsoluteRange absolute, Outline *out) {
    if (machine->outline(code, address, absolute, out))
        return true;
    Instruction instruction;
    if (!machine->decode(code, address, &instruction))
        return false;
    outline_decoded(&instruction, absolute, out);
    return true;
}
