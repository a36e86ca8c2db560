// The kinds are those of "ELF for the Arm 64-bit Architecture". A linker may replace any
// instruction that has one, so all of its bytes may change.
#include "arch/aarch64/machine.h"

#include <elf.h>

RelocationEffect aarch64_relocation_effect(uint64_t type) {
    switch (type) {
    case R_AARCH64_ABS64:
        return (RelocationEffect){0, 8, RELOCATION_POINTER};
    case R_AARCH64_ABS32:
        return (RelocationEffect){0, 4, RELOCATION_ABSOLUTE_32};
    case R_AARCH64_PREL32:
        return (RelocationEffect){0, 4, RELOCATION_RELATIVE_32};
    case R_AARCH64_PREL64: // its low half is the same distance
        return (RelocationEffect){0, 8, RELOCATION_RELATIVE_32};
    case R_AARCH64_CALL26:
    case R_AARCH64_JUMP26:
    case R_AARCH64_CONDBR19:
    case R_AARCH64_TSTBR14:
        return (RelocationEffect){0, 4, RELOCATION_BRANCH};
    case R_AARCH64_ADR_PREL_PG_HI21:
        return (RelocationEffect){0, 4, RELOCATION_PAGE};
    case R_AARCH64_ADR_GOT_PAGE:
        return (RelocationEffect){0, 4, RELOCATION_PAGE, .is_of_got_slot = true};
    case R_AARCH64_ADD_ABS_LO12_NC:
    case R_AARCH64_LDST8_ABS_LO12_NC:
    case R_AARCH64_LDST16_ABS_LO12_NC:
    case R_AARCH64_LDST32_ABS_LO12_NC:
    case R_AARCH64_LDST64_ABS_LO12_NC:
    case R_AARCH64_LDST128_ABS_LO12_NC:
        return (RelocationEffect){0, 4, RELOCATION_PAGE_OFFSET};
    case R_AARCH64_LD64_GOT_LO12_NC:
        return (RelocationEffect){0, 4, RELOCATION_PAGE_OFFSET, .is_of_got_slot = true};
    default:
        return (RelocationEffect){0, 4};
    }
}
