// The kinds are those of the System V AMD64 ABI, whose appendix B has the linker's rewrites.
#include "arch/x86_64/machine.h"

#include <elf.h>

RelocationEffect x86_64_relocation_effect(uint64_t type) {
    switch (type) {
    case R_X86_64_64:
        return (RelocationEffect){0, 8, RELOCATION_POINTER};
    case R_X86_64_32:
    case R_X86_64_32S:
        return (RelocationEffect){0, 4, RELOCATION_ABSOLUTE_32};
    case R_X86_64_PC32:
    case R_X86_64_PLT32:
        return (RelocationEffect){0, 4, RELOCATION_RELATIVE_32};
    case R_X86_64_PC64:
    case R_X86_64_GOTOFF64:
    case R_X86_64_DTPOFF64:
        return (RelocationEffect){0, 8};
    case R_X86_64_GOTPCREL:
    case R_X86_64_GOTPCRELX:
    case R_X86_64_REX_GOTPCRELX:
    case R_X86_64_GOTTPOFF:
        return (RelocationEffect){3, 4};
    case R_X86_64_TLSGD:
        return (RelocationEffect){4, 12};
    case R_X86_64_TLSLD:
        return (RelocationEffect){3, 10};
    default:
        return (RelocationEffect){0, 4};
    }
}
