// Who holds a heap and what it is, in the same form for a live census and for a recorded one.
#pragma once

#include "base/base.h"

#define HOLDER_LINES 10
#define KIND_LINES 8

// A tree of the paths from the roots.
typedef struct Holder Holder;

Holder *holders_create(void);
void holders_destroy(Holder *top);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Holder, holders_destroy)

// Adds the objects at the end of a path of Texts, in which a step such as "[field 2]" may stand.
void holders_add(Holder *top, const GPtrArray *path, uint64_t bytes, uint64_t objects);
// `limit` is 0 for the usual number of lines.
void holders_print(Holder *top, const char *manner, uint64_t limit);

// A row of "What it is". `note` may be NULL, and `objects` 0 if their number is not known.
void holders_print_kind(const char *name, uint64_t bytes, uint64_t total, uint64_t objects,
                        const char *note);
void holders_print_rest(uint64_t bytes, uint64_t total, uint64_t kinds);
