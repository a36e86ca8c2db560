// Pairs the Haskell code of two builds of one program, with no need for symbols in either.
#pragma once

#include "binary/pointers.h"
#include "rts/files/procedures.h"

// One top-level binding of one build. Bindings are named by their index in `bindings`.
typedef struct {
    uint64_t entry;
    uint64_t code_hash;    // of its instructions
    uint64_t shape_hash;   // of its info tables alone, which flags change less
    uint64_t content_hash; // of the constants and strings in it, which flags do not change
    uint64_t table_hash;   // of its own table
    uint32_t procedure;    // its own
    uint32_t first_member; // its parts of the build's `members` and `callees`
    uint32_t member_count;
    uint32_t first_callee;
    uint32_t callee_count;
    uint32_t partner; // in the other build, or NO_PROCEDURE
} BuildBinding;

typedef struct {
    const CodeIndex *index;
    ProcedureTable table;
    GArray *bindings;     // of BuildBinding, sorted
    GArray *members;      // of uint32_t: the procedures of each binding, in order
    GArray *callees;      // of uint32_t: the bindings that each refers to, in order
    uint32_t *binding_of; // for each procedure
} Build;

// Reads all of a file's Haskell code. Safe on any thread.
Build build_read(const CodeIndex *index);
void build_clear(Build *build);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Build, build_clear)

static inline BuildBinding *build_binding(const Build *build, uint32_t index) {
    return &g_array_index(build->bindings, BuildBinding, index);
}

static inline const Procedure *build_member(const Build *build, const BuildBinding *binding,
                                            uint32_t position) {
    return procedure_at(&build->table,
                        g_array_index(build->members, uint32_t, binding->first_member + position));
}

// Whether two bindings have the same constants and strings in their code.
bool builds_have_same_contents(const Build *original, const BuildBinding *binding,
                               const Build *rebuilt, const BuildBinding *partner);

// Sets the partners of both builds' bindings.
void builds_pair(const Build *original, const Build *rebuilt);
// The partner of a procedure of `original` among those of `rebuilt`, or NO_PROCEDURE.
uint32_t builds_pair_procedure(const Build *original, const Build *rebuilt, uint32_t procedure);
