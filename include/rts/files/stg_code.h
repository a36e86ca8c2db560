// Reading compiled Haskell: where its instructions lie among the info tables.
#pragma once

#include "rts/files/code_index.h"

// After an instruction that never falls through and that ends at `address`: where the procedure
// goes on, which is past the info table of a return point if one lies there. 0 if it has ended.
uint64_t stg_code_resume(const CodeIndex *index, uint64_t address);
