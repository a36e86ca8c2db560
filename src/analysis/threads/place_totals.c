#include "analysis/threads/place_totals.h"

#include "analysis/threads/waiting_place.h"

#define MAX_KEPT_FRAMES 64

LockPlace lock_place_copy(const LockPlace *place) {
    return (LockPlace){place->function, place->stack ? g_ptr_array_ref(place->stack) : NULL,
                       place->own_function};
}

char *lock_place_describe(const LockPlace *place) {
    bool is_under = place->own_function && place->own_function != place->function;
    return g_strconcat(place->function, is_under ? ", under " : NULL, place->own_function, NULL);
}

void lock_place_clear(LockPlace *place) {
    g_clear_pointer(&place->stack, g_ptr_array_unref);
}

static void total_destroy(void *total) {
    lock_place_clear(&((PlaceTotal *)total)->place);
    g_free(total);
}

GHashTable *place_totals_create(void) {
    return g_hash_table_new_full(NULL, NULL, NULL, total_destroy);
}

static PlaceTotal *total_of(GHashTable *totals, Text function) {
    PlaceTotal *total = table_slot(totals, function, sizeof *total);
    total->place.function = function;
    return total;
}

PlaceTotal *place_totals_add(GHashTable *totals, const ShownStack *stack, uint64_t weight) {
    const Frame *frame = waiting_place(stack);
    PlaceTotal *total = total_of(totals, frame ? frame->name : NULL);
    total->weight += weight;
    if (total->place.stack)
        return total;
    total->place.stack = g_ptr_array_new_with_free_func(text_destroy);
    for (size_t i = stack->depth; i-- > 0 && total->place.stack->len < MAX_KEPT_FRAMES;)
        g_ptr_array_add(total->place.stack, (void *)text_ref(stack->frames[i].frame->name));
    for (size_t i = stack->depth; i-- > 0 && !total->place.own_function;) {
        if (g_strcmp0(stack->frames[i].frame->package, "main") == 0)
            total->place.own_function = stack->frames[i].frame->name;
    }
    return total;
}

void place_totals_merge(GHashTable *into, GHashTable *from) {
    FOR_EACH_VALUE (const PlaceTotal *, other, from) {
        PlaceTotal *total = total_of(into, other->place.function);
        total->weight += other->weight;
        if (!total->place.stack)
            total->place = lock_place_copy(&other->place);
    }
}

LockPlace place_totals_heaviest(GHashTable *totals) {
    const PlaceTotal *heaviest = NULL;
    FOR_EACH_VALUE (const PlaceTotal *, total, totals) {
        if (!heaviest || total->weight > heaviest->weight ||
            (total->weight == heaviest->weight &&
             g_strcmp0(total->place.function, heaviest->place.function) < 0))
            heaviest = total;
    }
    return heaviest ? lock_place_copy(&heaviest->place) : (LockPlace){0};
}
