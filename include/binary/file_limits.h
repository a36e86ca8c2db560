// Bounds on the work that an ELF file can cause, checked before libelf sees it.
#pragma once

#include "base/bytes.h"

// Where the section headers are; empty if there are none, or too many.
Bytes elf_section_headers(Bytes file);
// False for a file whose tables claim far more than it holds. No linker makes one.
bool elf_is_within_limits(Bytes file);
