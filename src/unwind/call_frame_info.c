// libdw yields each rule as a DWARF expression. Those that compilers and C libraries emit reduce
// to one Operand, once the address is known.
#include "unwind/call_frame_info.h"

#include <dwarf.h>

#define MAX_EXPRESSION_DEPTH 8

typedef struct {
    const Machine *machine;
    Operand values[MAX_EXPRESSION_DEPTH];
    size_t depth;
    uint64_t address;
    bool is_value;
} Evaluation;

static bool push(Evaluation *evaluation, uint64_t base, uint64_t offset) {
    if (evaluation->depth == MAX_EXPRESSION_DEPTH)
        return false;
    evaluation->values[evaluation->depth++] = (Operand){(uint8_t)base, .offset = (int32_t)offset};
    return true;
}

// A PLT's rule depends on the low bits of the address, which are the same wherever it is loaded.
static bool push_register(Evaluation *evaluation, uint64_t number, uint64_t offset) {
    if (number >= evaluation->machine->dwarf_register_count)
        return false;
    uint8_t place = evaluation->machine->dwarf_registers[number];
    return place == REGISTER_PC ? push(evaluation, BASE_CONSTANT, evaluation->address + offset)
                                : push(evaluation, place, offset);
}

static void add_to(Operand *operand, uint32_t amount) {
    int32_t *field = operand->loads ? &operand->addend : &operand->offset;
    *field = (int32_t)((uint32_t)*field + amount);
}

static bool combine(Evaluation *evaluation, uint8_t operation) {
    if (evaluation->depth < 2)
        return false;
    Operand right = evaluation->values[--evaluation->depth];
    Operand *left = &evaluation->values[evaluation->depth - 1];
    if (right.base != BASE_CONSTANT || right.loads)
        return false;
    if (operation == DW_OP_plus || operation == DW_OP_minus) {
        add_to(left, operation == DW_OP_plus ? (uint32_t)right.offset : -(uint32_t)right.offset);
        return true;
    }
    if (operation == DW_OP_and)
        left->offset &= right.offset;
    else if (operation == DW_OP_ge)
        left->offset = left->offset >= right.offset;
    else if (operation == DW_OP_shl)
        left->offset = (int32_t)((uint32_t)left->offset << (right.offset & 31));
    else
        return false;
    return left->base == BASE_CONSTANT && !left->loads;
}

static bool step(Evaluation *evaluation, const Dwarf_Op *op) {
    Operand *top = evaluation->depth > 0 ? &evaluation->values[evaluation->depth - 1] : NULL;
    switch (op->atom) {
    case DW_OP_call_frame_cfa:
        return push(evaluation, BASE_FRAME, 0);
    case DW_OP_lit0 ... DW_OP_lit31:
        return push(evaluation, BASE_CONSTANT, (uint64_t)(op->atom - DW_OP_lit0));
    case DW_OP_const1u ... DW_OP_consts:
        return push(evaluation, BASE_CONSTANT, op->number);
    case DW_OP_breg0 ... DW_OP_breg31:
        return push_register(evaluation, (uint64_t)(op->atom - DW_OP_breg0), op->number);
    case DW_OP_bregx:
        return push_register(evaluation, op->number, op->number2);
    case DW_OP_regx:
        evaluation->is_value = true;
        return push_register(evaluation, op->number, 0);
    case DW_OP_stack_value:
        evaluation->is_value = true;
        return true;
    case DW_OP_plus_uconst:
        if (top)
            add_to(top, (uint32_t)op->number);
        return top;
    case DW_OP_deref:
        if (!top || top->loads)
            return false;
        top->loads = true;
        return true;
    default:
        return combine(evaluation, op->atom);
    }
}

static bool reduce(const Machine *machine, const Dwarf_Op *ops, size_t count, uint64_t address,
                   RegisterRule *out) {
    Evaluation evaluation = {machine, .address = address};
    for (size_t i = 0; i < count; i++) {
        if (!step(&evaluation, &ops[i]))
            return false;
    }
    if (evaluation.depth == 0)
        return false;
    out->where = evaluation.values[evaluation.depth - 1];
    out->is_saved = !evaluation.is_value;
    return true;
}

static Dwarf_Frame *find_row(const Machine *machine, Dwarf_CFI *table, uint64_t address,
                             Operand *frame_address) {
    g_autofree Dwarf_Frame *row = NULL;
    Dwarf_Op *ops;
    size_t count;
    RegisterRule frame;
    if (!table || dwarf_cfi_addrframe(table, address, &row) != 0 ||
        dwarf_frame_cfa(row, &ops, &count) != 0 || !reduce(machine, ops, count, address, &frame) ||
        frame.where.base >= REGISTER_COUNT)
        return NULL;
    *frame_address = frame.where;
    return g_steal_pointer(&row);
}

bool call_frame_rule(const Machine *machine, Dwarf_CFI *table, uint64_t address, UnwindRule *out) {
    *out = (UnwindRule){.is_outermost = true};
    g_autofree Dwarf_Frame *row = find_row(machine, table, address, &out->frame);
    if (!row)
        return false;
    int return_column = dwarf_frame_info(row, NULL, NULL, &out->is_signal_frame);
    for (int number = 0; number < (int)machine->dwarf_register_count; number++) {
        Dwarf_Op scratch[3];
        Dwarf_Op *ops;
        size_t count;
        uint8_t place = machine->dwarf_registers[number];
        bool is_return_address = number == return_column;
        if ((place == REGISTER_PC && !is_return_address) ||
            dwarf_frame_register(row, number, scratch, &ops, &count) != 0)
            continue;
        // With no operations, a register is undefined, or else has kept its value. A function that
        // calls no other leaves its return address in the link register.
        if (count == 0 && (ops || place != REGISTER_LINK))
            continue;
        RegisterRule rule = {is_return_address ? REGISTER_PC : place, .where = {place}};
        if (count == 0 || reduce(machine, ops, count, address, &rule))
            unwind_rule_add(out, rule);
        else if (is_return_address)
            return false;
        out->is_outermost &= !is_return_address;
    }
    return true;
}

bool call_frame_sp_offset(const Machine *machine, Dwarf_CFI *table, uint64_t address,
                          int32_t *out) {
    Operand frame;
    g_autofree Dwarf_Frame *row = find_row(machine, table, address, &frame);
    if (!row || frame.base != STG_SP || frame.loads)
        return false;
    *out = frame.offset;
    return true;
}
