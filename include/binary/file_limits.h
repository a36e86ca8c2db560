// Bounds on the work that an ELF file can cause, checked before libelf sees it.
#pragma once

#include "base/bytes.h"

// A core dump has a segment for each of the process's mappings, and a hole for each page that was
// never touched. But it is only read where a pointer leads, and is never searched as code is.
typedef enum { ELF_AS_CODE, ELF_AS_CORE } ElfUse;

// Where the section headers are; empty if there are none, or too many.
Bytes elf_section_headers(Bytes file);
// False for a file whose tables claim far more than it holds. No linker makes one.
bool elf_is_within_limits(Bytes file, ElfUse use);
