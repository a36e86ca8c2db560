// The procedures of compiled Haskell code, and the top-level bindings that they belong to, found
// with no symbols.
#pragma once

#include "arch/outline.h"
#include "rts/files/code_index.h"

#include "rts/layout.h"

#define NO_PROCEDURE UINT32_MAX

// Whether a table of this type is that of a top-level binding, or of a constructor.
static inline bool type_is_top_level(uint32_t type) {
    return type < TYPE_FUN || type == TYPE_FUN_STATIC || type == TYPE_THUNK_STATIC;
}

// The code of one function, thunk or constructor, with its return points.
typedef struct {
    uint64_t start; // of its info table, or of the slow entry code below that
    uint64_t entry;
    uint64_t end;
    uint64_t table_hash; // of its type, arity and free variables
    uint64_t code_hash;  // of that and its instructions, without any address
    uint32_t top_level;  // the procedure of the binding that it is nested in, or itself
    uint32_t type;
    uint32_t first_target; // its part of the table's `targets`
    uint32_t target_count;
} Procedure;

typedef struct {
    GArray *procedures; // sorted
    GArray *targets;    // of uint64_t: the addresses outside each procedure that its code names
} ProcedureTable;

// Those whose entries lie in `code`, and the rest of the last one's binding. Safe on any thread.
ProcedureTable procedure_table_read(const CodeIndex *index, Extent code);
void procedure_table_clear(ProcedureTable *table);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ProcedureTable, procedure_table_clear)

// The index of the procedure that holds `address`, or that is entered there; or NO_PROCEDURE.
uint32_t procedure_holding(const ProcedureTable *table, uint64_t address);
uint32_t procedure_entered_at(const ProcedureTable *table, uint64_t address);

static inline Procedure *procedure_at(const ProcedureTable *table, uint32_t index) {
    return &g_array_index(table->procedures, Procedure, index);
}

static inline const uint64_t *procedure_targets(const ProcedureTable *table,
                                                const Procedure *procedure) {
    return &g_array_index(table->targets, uint64_t, procedure->first_target);
}

// Calls `visit` for each instruction of a procedure but padding, passing over the info tables of
// its return points.
typedef void (*InstructionVisitor)(void *context, uint64_t address, const Outline *outline);
void procedure_visit(const CodeIndex *index, const Procedure *procedure, InstructionVisitor visit,
                     void *context);

// Where the info table of the function, thunk or constructor at `entry` starts.
uint64_t procedure_table_start(const CodeIndex *index, uint64_t entry);
