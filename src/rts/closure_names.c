#include "rts/closure_names.h"

#define MAX_NAME_BYTES 1024

#define NAME(name) #name,

const char *closure_type_name(uint32_t type) {
    static const char *const names[] = {CLOSURE_TYPES(NAME)};
    return names[type < CLOSURE_TYPE_COUNT ? type : TYPE_INVALID_OBJECT];
}

const char *closure_family_name(uint32_t type) {
    switch (type) {
    case TYPE_CONSTR ... TYPE_CONSTR_NOCAF:
        return "CONSTR";
    case TYPE_FUN ... TYPE_FUN_STATIC:
        return "FUN";
    case TYPE_THUNK ... TYPE_THUNK_STATIC:
        return "THUNK";
    case TYPE_MVAR_CLEAN ... TYPE_MVAR_DIRTY:
        return "MVAR";
    case TYPE_MUT_ARR_PTRS_CLEAN ... TYPE_MUT_ARR_PTRS_DIRTY:
        return "MUT_ARR_PTRS";
    case TYPE_MUT_ARR_PTRS_FROZEN_DIRTY ... TYPE_MUT_ARR_PTRS_FROZEN_CLEAN:
        return "MUT_ARR_PTRS_FROZEN";
    case TYPE_MUT_VAR_CLEAN ... TYPE_MUT_VAR_DIRTY:
        return "MUT_VAR";
    case TYPE_SMALL_MUT_ARR_PTRS_CLEAN ... TYPE_SMALL_MUT_ARR_PTRS_DIRTY:
        return "SMALL_MUT_ARR_PTRS";
    case TYPE_SMALL_MUT_ARR_PTRS_FROZEN_DIRTY ... TYPE_SMALL_MUT_ARR_PTRS_FROZEN_CLEAN:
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
    case TYPE_THUNK ... TYPE_THUNK_SELECTOR:
    case TYPE_AP:
    case TYPE_AP_STACK:
    case TYPE_BLACKHOLE:
    case TYPE_ARR_WORDS:
        return MUTATES_ONE_WAY;
    case TYPE_BLOCKING_QUEUE:
    case TYPE_MVAR_CLEAN ... TYPE_TVAR:
    case TYPE_MUT_ARR_PTRS_CLEAN ... TYPE_TREC_CHUNK:
    case TYPE_WHITEHOLE ... TYPE_COMPACT_NFDATA:
        return MUTATES_FREELY;
    default:
        return MUTATES_NEVER;
    }
}
