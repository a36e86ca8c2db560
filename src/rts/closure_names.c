#include "rts/closure_names.h"

#define INFO_TABLE_BYTES 16
#define MAX_NAME_BYTES 1024

// closure_type_names, in rts/Printer.c. Frames are left out: they are never in the heap.
const char *closure_type_name(uint32_t type) {
    static const char *const names[CLOSURE_TYPE_COUNT] = {[TYPE_CONSTRUCTOR] = "CONSTR",
                                                          "CONSTR_1_0",
                                                          "CONSTR_0_1",
                                                          "CONSTR_2_0",
                                                          "CONSTR_1_1",
                                                          "CONSTR_0_2",
                                                          "CONSTR_NOCAF",
                                                          "FUN",
                                                          "FUN_1_0",
                                                          "FUN_0_1",
                                                          "FUN_2_0",
                                                          "FUN_1_1",
                                                          "FUN_0_2",
                                                          "FUN_STATIC",
                                                          "THUNK",
                                                          "THUNK_1_0",
                                                          "THUNK_0_1",
                                                          "THUNK_2_0",
                                                          "THUNK_1_1",
                                                          "THUNK_0_2",
                                                          "THUNK_STATIC",
                                                          "THUNK_SELECTOR",
                                                          "BCO",
                                                          "AP",
                                                          "PAP",
                                                          "AP_STACK",
                                                          "IND",
                                                          "IND_STATIC",
                                                          [TYPE_BLOCKING_QUEUE] = "BLOCKING_QUEUE",
                                                          "BLACKHOLE",
                                                          "MVAR_CLEAN",
                                                          "MVAR_DIRTY",
                                                          "TVAR",
                                                          "ARR_WORDS",
                                                          "MUT_ARR_PTRS_CLEAN",
                                                          "MUT_ARR_PTRS_DIRTY",
                                                          "MUT_ARR_PTRS_FROZEN_DIRTY",
                                                          "MUT_ARR_PTRS_FROZEN_CLEAN",
                                                          "MUT_VAR_CLEAN",
                                                          "MUT_VAR_DIRTY",
                                                          "WEAK",
                                                          "PRIM",
                                                          "MUT_PRIM",
                                                          "TSO",
                                                          "STACK",
                                                          "TREC_CHUNK",
                                                          [CLOSURE_WHITEHOLE] = "WHITEHOLE",
                                                          "SMALL_MUT_ARR_PTRS_CLEAN",
                                                          "SMALL_MUT_ARR_PTRS_DIRTY",
                                                          "SMALL_MUT_ARR_PTRS_FROZEN_DIRTY",
                                                          "SMALL_MUT_ARR_PTRS_FROZEN_CLEAN",
                                                          "COMPACT_NFDATA",
                                                          "CONTINUATION"};
    return type < CLOSURE_TYPE_COUNT && names[type] ? names[type] : "INVALID_OBJECT";
}

const char *closure_family_name(uint32_t type) {
    switch (type) {
    case TYPE_CONSTRUCTOR ... CLOSURE_CONSTR_NOCAF:
        return "CONSTR";
    case TYPE_FUNCTION ... CLOSURE_FUN_STATIC:
        return "FUN";
    case TYPE_THUNK ... TYPE_STATIC_THUNK:
        return "THUNK";
    case CLOSURE_MVAR_CLEAN ... CLOSURE_MVAR_DIRTY:
        return "MVAR";
    case CLOSURE_ARRAY_CLEAN ... CLOSURE_ARRAY_DIRTY:
        return "MUT_ARR_PTRS";
    case CLOSURE_FROZEN_ARRAY_DIRTY ... CLOSURE_FROZEN_ARRAY_CLEAN:
        return "MUT_ARR_PTRS_FROZEN";
    case CLOSURE_MUT_VAR_CLEAN ... CLOSURE_MUT_VAR_DIRTY:
        return "MUT_VAR";
    case CLOSURE_SMALL_ARRAY_CLEAN ... CLOSURE_SMALL_ARRAY_DIRTY:
        return "SMALL_MUT_ARR_PTRS";
    case CLOSURE_SMALL_FROZEN_ARRAY_DIRTY ... CLOSURE_SMALL_FROZEN_ARRAY_CLEAN:
        return "SMALL_MUT_ARR_PTRS_FROZEN";
    default:
        return closure_type_name(type);
    }
}

// Below a constructor's info table is the offset of its name (StgConInfoTable).
char *closure_constructor_name(const Memory *memory, const RtsLayout *layout, uint64_t code) {
    int32_t offset;
    if (!memory_read(memory, code - INFO_TABLE_BYTES - layout->header_extra - WORD, &offset,
                     sizeof offset))
        return NULL;
    char name[MAX_NAME_BYTES];
    for (size_t i = 0; i < sizeof name; i++) {
        if (!memory_read(memory, code + (uint64_t)offset + i, &name[i], 1))
            break;
        if (name[i] == '\0')
            return i > 0 ? g_utf8_make_valid(name, -1) : NULL;
    }
    return NULL;
}

uint64_t closure_profile_address(uint64_t code) {
    return code - INFO_TABLE_BYTES;
}

// A frozen array can be thawed, written to and frozen again.
Mutability closure_mutability(uint32_t type) {
    switch (type) {
    case TYPE_THUNK ... TYPE_SELECTOR_THUNK:
    case CLOSURE_AP:
    case CLOSURE_AP_STACK:
    case TYPE_BLACKHOLE:
    case TYPE_BYTE_ARRAY:
        return MUTATES_ONE_WAY;
    case TYPE_BLOCKING_QUEUE:
    case CLOSURE_MVAR_CLEAN ... CLOSURE_TVAR:
    case CLOSURE_ARRAY_CLEAN ... CLOSURE_TREC_CHUNK:
    case CLOSURE_WHITEHOLE ... CLOSURE_COMPACT_REGION:
        return MUTATES_FREELY;
    default:
        return MUTATES_NEVER;
    }
}
