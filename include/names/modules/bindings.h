// The top-level bindings of one module: which code is whose, a tag for each, and which named
// functions reach those that have no name.
#pragma once

#include "names/modules/bindings_query.h"

#define MAX_USERS 3

typedef struct {
    uint64_t entry;
    const char *method;           // its name if only a dictionary tells that; else NULL
    uint16_t tag;                 // a hash of its code, unique in the module
    bool is_reached;              // it has a name, or one that has reaches it
    uint8_t user_count;           // 0 if it has a name, or if more than MAX_USERS or none reach it
    const char *users[MAX_USERS]; // sorted
} Binding;

typedef struct Bindings Bindings;

Bindings *bindings_find(const BindingsQuery *query);
void bindings_destroy(Bindings *bindings);

// The binding that holds `address`, or NULL. Sets the entry of the procedure that holds it.
const Binding *bindings_holding(const Bindings *bindings, uint64_t address, uint64_t *procedure);
// Of Binding, sorted.
const GArray *bindings_all(const Bindings *bindings);
