#include "arch/outline.h"
#include "arch/x86_64/machine.h"
#include "arch/x86_64/parts.h"

#define ALWAYS 16 // beside the sixteen conditions of a jump

// Returns what the number adds to the instruction's shape.
static uint64_t take_number(uint64_t number, bool is_address, Outline *out) {
    if (is_address)
        out->addresses[out->address_count++] = number;
    return is_address ? 0 : number;
}

bool x86_64_outline(const CodeRange *range, uint64_t address, AbsoluteRange absolute,
                    Outline *out) {
    Bytes code = code_from(range, address);
    // Some linkers fill gaps with zeros.
    if (code.size > 0 && code.data[0] == 0 && (code.size == 1 || code.data[1] == 0)) {
        *out = (Outline){1, .is_padding = true};
        return true;
    }
    Parts parts;
    if (!x86_64_measure(code, &parts))
        return false;
    size_t size = parts.size;
    *out = (Outline){(uint8_t)size, parts.form == 'n' || parts.form == 'N',
                     parts.form == 'j' || parts.form == 'J'};
    uint64_t displacement = parts.displacement;
    uint64_t immediate = parts.immediate;
    if (out->is_jump || parts.form == 'c') {
        // The assembler picks a jump's size by the distance, so only the condition counts.
        take_number(address + size + immediate, true, out);
        out->shape = parts.form == 'c'      ? parts.opcode
                     : parts.opcode >= 0xe0 ? ALWAYS
                                            : parts.opcode & 15;
        return true;
    }
    displacement =
        take_number(displacement + (parts.is_rip_relative ? address + size : 0),
                    parts.is_rip_relative || displacement - absolute.start < absolute.size, out);
    out->constant = take_number(immediate, immediate - absolute.start < absolute.size, out);
    // A 64-bit constant may be a type's fingerprint, which changes with the id of the type's unit.
    if (parts.immediate_size == sizeof(uint64_t))
        out->constant = 0;
    out->is_bookkeeping = parts.works_on_pointer;
    out->shape = hash_mix(hash_mix(parts.head, displacement), out->constant);
    return true;
}
