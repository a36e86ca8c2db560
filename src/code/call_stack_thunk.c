// pushCallStack evaluates the old stack, and builds one PushCallStack. With -O that is the thunk's
// own code, and without it the thunk applies the function's static closure.
#include "code/call_stack_thunk.h"

#include "rts/closure_names.h"
#include "rts/files/procedures.h"
#include "rts/info_table.h"

// Code that is longer does other work, and has a call stack only for its errors.
#define LONGEST_CODE 320

static bool pushes(const CodeIndex *index, const RtsLayout *layout, uint64_t code, bool may_call) {
    g_auto(ProcedureTable) table = procedure_table_read(index, (Extent){code, code + 1});
    uint32_t found = procedure_entered_at(&table, code);
    const Procedure *procedure = found == NO_PROCEDURE ? NULL : procedure_at(&table, found);
    if (!procedure || procedure->end - code > LONGEST_CODE)
        return false;
    Memory file = binary_memory(index->binary);
    for (uint32_t i = 0; i < procedure->target_count; i++) {
        uint64_t target = procedure_targets(&table, procedure)[i];
        g_autofree char *name = type_is_constructor(info_type(&file, target))
                                    ? closure_constructor_name(&file, layout, target)
                                    : NULL;
        if (name && g_str_has_suffix(name, CALL_STACK_CONSTRUCTOR))
            return true;
        uint64_t callee = may_call ? memory_field(&file, target - target % WORD, WORD) : 0;
        if (callee && info_type(&file, callee) == TYPE_FUN_STATIC &&
            pushes(index, layout, callee, false))
            return true;
    }
    return false;
}

bool code_pushes_call_stack(const CodeIndex *index, const RtsLayout *layout, uint64_t code) {
    return pushes(index, layout, code, true);
}
