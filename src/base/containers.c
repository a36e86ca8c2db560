#include "base/containers.h"

GArray *array_create(size_t element_size, GDestroyNotify clear) {
    GArray *array = g_array_new(false, true, (guint)element_size);
    g_array_set_clear_func(array, clear);
    return array;
}

GPtrArray *table_sorted_values(GHashTable *table, GCompareFunc compare) {
    GPtrArray *values = g_ptr_array_new();
    FOR_EACH_VALUE (void *, value, table)
        g_ptr_array_add(values, value);
    g_ptr_array_sort(values, compare);
    return values;
}

void *table_slot(GHashTable *table, const void *key, size_t size) {
    void *slot = g_hash_table_lookup(table, key);
    if (!slot)
        g_hash_table_insert(table, (void *)key, slot = g_malloc0(size));
    return slot;
}

bool table_number(GHashTable *table, const void *key, uint32_t *number) {
    void *known;
    bool is_new = !g_hash_table_lookup_extended(table, key, NULL, &known);
    *number = is_new ? g_hash_table_size(table) : GPOINTER_TO_UINT(known);
    if (is_new)
        g_hash_table_insert(table, (void *)key, as_key(*number));
    return is_new;
}

GHashTable *groups_create(void) {
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
}

GArray *groups_at(GHashTable *groups, const void *key, size_t element_size) {
    GArray *group = g_hash_table_lookup(groups, key);
    if (!group)
        g_hash_table_insert(groups, (void *)key, group = array_create(element_size, NULL));
    return group;
}

GPtrArray *notes_create(void) {
    return g_ptr_array_new_with_free_func(g_free);
}

void notes_add(GPtrArray *notes, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(notes, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

void notes_take(GPtrArray *notes, char *note) {
    if (note)
        g_ptr_array_add(notes, note);
}
