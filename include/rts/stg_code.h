// Reading compiled Haskell: where its instructions lie among the info tables, and what its
// registers are for.
#pragma once

#include "rts/code_index.h"

// After an instruction that never falls through and that ends at `address`: where the procedure
// goes on, which is past the info table of a return point if one lies there. 0 if it has ended.
uint64_t stg_code_resume(const CodeIndex *index, uint64_t address);

// "8(%rbp), %rbx" becomes "8(Sp), R1".
char *stg_code_name_registers(const char *operands);
