// Unwinding rules from DWARF call-frame information.
#pragma once

#include "arch/machine.h"

#include <elfutils/libdw.h>

// False if `table`, which may be NULL, has no usable row for `address`.
bool call_frame_rule(const Machine *machine, Dwarf_CFI *table, uint64_t address, UnwindRule *out);
// For Haskell code: how far above Sp its caller's frame lies.
bool call_frame_sp_offset(const Machine *machine, Dwarf_CFI *table, uint64_t address, int32_t *out);
