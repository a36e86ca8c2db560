#include "arch/unwind_rule.h"

void unwind_rule_add(UnwindRule *rule, RegisterRule register_rule) {
    uint8_t slot = 0;
    while (slot < rule->count && rule->registers[slot].number != register_rule.number)
        slot++;
    rule->registers[slot] = register_rule;
    rule->count = MAX(rule->count, (uint8_t)(slot + 1));
}

static bool evaluate(Operand operand, const Registers *registers, uint64_t frame,
                     const Memory *memory, uint64_t *out) {
    *out = (uint64_t)(int64_t)operand.offset;
    if (operand.base != BASE_CONSTANT)
        *out += operand.base == BASE_FRAME ? frame : registers->values[operand.base];
    if (operand.loads && !memory_word(memory, *out, out))
        return false;
    *out += (uint64_t)(int64_t)operand.addend;
    return true;
}

bool unwind_rule_apply(const UnwindRule *rule, const Memory *memory, Registers *registers) {
    Registers caller = *registers;
    uint64_t frame;
    if (!evaluate(rule->frame, registers, 0, memory, &frame))
        return false;
    caller.values[REGISTER_SP] = frame;
    for (uint8_t i = 0; i < rule->count; i++) {
        const RegisterRule *step = &rule->registers[i];
        uint64_t value;
        if (evaluate(step->where, registers, frame, memory, &value) &&
            (!step->is_saved || memory_word(memory, value, &value)))
            caller.values[step->number] = value;
        else if (step->number == REGISTER_PC)
            return false;
    }
    *registers = caller;
    return true;
}
