// Unwinding rules for C and assembly without call-frame information, such as GMP's and musl's.
#pragma once

#include "arch/unwind_rule.h"
#include "binary/binary.h"

// Follows the code from `address` to a `ret`, noting what it does to the stack on the way.
bool epilogue_rule(const Binary *binary, uint64_t address, UnwindRule *out);
