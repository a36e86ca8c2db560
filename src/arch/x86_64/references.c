#include "arch/x86_64/machine.h"

// The longest pattern: opcode, ModRM and a 32-bit displacement.
#define PATTERN_BYTES 6

static bool match(const uint8_t *at, uint64_t site, Reference *out) {
    if (at[0] == 0xe8 || at[0] == 0xe9)
        *out = (Reference){site + 5 + load_displacement(at + 1), site,
                           at[0] == 0xe8 ? REFERENCE_CALL : REFERENCE_JUMP};
    else if (at[0] == 0x0f && (at[1] & 0xf0) == 0x80) // conditional jump
        *out = (Reference){site + 6 + load_displacement(at + 2), site, REFERENCE_JUMP};
    else if (at[0] == 0x8d && (at[1] & 0xc7) == 0x05) // lea disp(%rip), %reg
        *out = (Reference){site + 6 + load_displacement(at + 2), site, REFERENCE_ADDRESS};
    else if ((at[0] & 0xf8) == 0xb8) // mov $imm, %reg32
        *out = (Reference){load_u32(at + 1), site, REFERENCE_ADDRESS};
    else if (at[0] == 0xc7 && (at[1] & 0xf8) == 0xc0) // mov $imm, %reg64
        *out = (Reference){load_u32(at + 2), site, REFERENCE_ADDRESS};
    else
        return false;
    return true;
}

bool x86_64_next_reference(const CodeRange *code, uint64_t *address, uint64_t end, Reference *out) {
    uint64_t start = *address;
    Bytes bytes = code_from(code, start);
    for (size_t i = 0; start + i < end && i + PATTERN_BYTES <= bytes.size; i++) {
        if (match(bytes.data + i, start + i, out)) {
            *address = start + i + 1;
            return true;
        }
    }
    return false;
}
