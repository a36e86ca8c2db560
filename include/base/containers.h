// The idioms over GLib's containers that would otherwise be spelt out again and again.
#pragma once

#include "base/base.h"

// A GArray of `type`, which calls `clear` on each element that it drops.
#define ARRAY_OF(type, clear) array_create(sizeof(type), clear)
GArray *array_create(size_t element_size, GDestroyNotify clear);

// Visit a GHashTable, which must not change meanwhile: as two void pointers, or its values as `type
// name`.
#define FOR_EACH_ENTRY(key, value, table)                                                          \
    WITH_ITERATOR (value, table)                                                                   \
        for (void *(key), *(value); g_hash_table_iter_next(value##_at, &(key), &(value));)
#define FOR_EACH_VALUE(type, name, table)                                                          \
    WITH_ITERATOR (name, table)                                                                    \
        for (__typeof__(type)(name); g_hash_table_iter_next(name##_at, NULL, (void **)&(name));)
#define WITH_ITERATOR(name, table)                                                                 \
    for (GHashTableIter *name##_at = table_start(&(GHashTableIter){0}, table); name##_at;          \
         name##_at = NULL)

static inline GHashTableIter *table_start(GHashTableIter *iterator, GHashTable *table) {
    g_hash_table_iter_init(iterator, table);
    return iterator;
}

// The array borrows them. `compare` is given pointers to two values.
GPtrArray *table_sorted_values(GHashTable *table, GCompareFunc compare);
// The value of `key`, which is first added as `size` bytes of zeroes if there is none.
void *table_slot(GHashTable *table, const void *key, size_t size);

// Numbers keys from 0 in the order in which they come. Returns whether this one is new.
bool table_number(GHashTable *table, const void *key, uint32_t *number);

// A table of GArrays by direct key, and the one of a key, which is added if need be.
GHashTable *groups_create(void);
GArray *groups_at(GHashTable *groups, const void *key, size_t element_size);

// Sentences, such as a report's warnings. The array owns them.
GPtrArray *notes_create(void);
void notes_add(GPtrArray *notes, const char *format, ...) G_GNUC_PRINTF(2, 3);
// Takes over `note`, and adds nothing if that is NULL.
void notes_take(GPtrArray *notes, char *note);
