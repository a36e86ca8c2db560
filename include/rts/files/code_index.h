// How one file's code divides into procedures, and which of them are the runtime's.
#pragma once

#include "rts/files/runtime_code.h"

typedef struct {
    Binary *binary;
    GArray *functions;    // of Extent: the C functions
    RuntimeCode *runtime; // NULL unless the runtime is in this file
} CodeIndex;

// Takes over `binary`.
CodeIndex *code_index_create(Binary *binary);
void code_index_destroy(CodeIndex *index);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CodeIndex, code_index_destroy)

// Where the procedure that holds `address` starts. For Haskell code that is the nearest lower
// function or thunk entry, since a procedure's return points follow it.
uint64_t code_index_procedure(const CodeIndex *index, uint64_t address, bool is_stg);
bool code_index_in_runtime(const CodeIndex *index, uint64_t address, bool is_stg);
// Whether it was built with -prof, which makes info tables and closures longer.
bool code_index_is_profiled(const CodeIndex *index);
// The compiler's version, or NULL.
char *code_index_ghc_version(const CodeIndex *index);
