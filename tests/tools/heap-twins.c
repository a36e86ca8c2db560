// heap-twins PID COUNT: copies a heap twice in one stop, as for a short pause and whole, and prints
// how far the two censuses differ: the sum over the bands of +RTS -hT, in percent of all that is
// live. Then come the live bytes, and the pointers not followed in each copy.
#include "heap/copy/copying.h"
#include "heap/copy/short_pause.h"
#include "heap/mark/live.h"
#include "rts/closure_names.h"

#include <stdio.h>

#define MAX_STOPS 30

typedef struct {
    HeapCopy *copies[2];
    bool insists;
    CopyOutcome outcome;
} Twins;

static void copy_both(const Pause *pause, void *context) {
    Twins *twins = context;
    twins->outcome = heap_copy_take(twins->copies[0], pause, twins->insists);
    if (twins->outcome == COPY_DONE)
        twins->outcome = heap_copy_take(twins->copies[1], pause, twins->insists);
}

static bool take_both(const HeapTarget *target, Twins *twins) {
    if (!twins->copies[0] || !twins->copies[1])
        return false;
    twins->copies[0]->quick_bytes = 0; // or a small heap would need no proof
    if (!short_pause_prepare(twins->copies[0]))
        return false;
    twins->outcome = COPY_TOO_EARLY;
    for (int stops = 0; stops < MAX_STOPS && twins->outcome == COPY_TOO_EARLY; stops++) {
        uint64_t length;
        twins->insists = stops > MAX_STOPS / 2;
        g_usleep(300);
        if (process_source_pause(target->source, NULL, 60 * SECOND, copy_both, twins, &length,
                                 NULL) != PAUSE_DONE)
            return false;
        if (twins->outcome == COPY_DONE)
            twins->outcome = short_pause_prove(twins->copies[0]);
    }
    return twins->outcome == COPY_DONE;
}

static void add_bands(GHashTable *bands, const LiveHeap *live, gssize sign) {
    FOR_EACH (const HeapKind *, kind, live->kinds->all) {
        const char *name = kind->name ? kind->name : closure_type_name(kind->info.type);
        gssize bytes = (gssize)GPOINTER_TO_SIZE(g_hash_table_lookup(bands, name));
        g_hash_table_insert(bands, (void *)name,
                            as_key((gsize)(bytes + sign * (gssize)kind->words * WORD)));
    }
}

static void compare(Twins *twins, uint64_t *allowance) {
    LiveHeap live[2];
    g_autoptr(GHashTable) bands = g_hash_table_new(g_str_hash, g_str_equal);
    for (int i = 0; i < 2; i++) {
        live_heap_find(twins->copies[i], PATHS_NONE, allowance, NULL, &live[i]);
        add_bands(bands, &live[i], i ? 1 : -1);
    }
    uint64_t difference = 0;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, bands);
    for (void *bytes; g_hash_table_iter_next(&iterator, NULL, &bytes);)
        difference += (uint64_t)ABS((gssize)GPOINTER_TO_SIZE(bytes));
    // A walk reads info tables from the process, so one that it has not outlived is void, as it is
    // for `ghc-spy heap`.
    if (runtime_is_alive(twins->copies[0]->runtime, &twins->copies[0]->target->source->memory))
        printf("%g %" PRIu64 " %" PRIu64 " %" PRIu64 "\n",
               percent_of(difference, live[1].totals.live), live[1].totals.live,
               live[0].totals.unfollowed, live[1].totals.unfollowed);
    for (int i = 0; i < 2; i++)
        live_heap_clear(&live[i], allowance);
}

int main(int count, char **arguments) {
    if (count != 3)
        return 2;
    setlinebuf(stdout);
    g_autoptr(ImageCache) images = image_cache_create();
    ProcessSource *source =
        runtime_open_source(images, (pid_t)g_ascii_strtoll(arguments[1], NULL, 10), NULL, NULL);
    g_autoptr(HeapTarget) target = source ? heap_target_create(images, source) : NULL;
    g_autofree Runtime *runtime = g_new(Runtime, 1);
    for (gint64 left = g_ascii_strtoll(arguments[2], NULL, 10); left > 0;) {
        if (!target || !runtime_find(&source->memory, &target->file, runtime))
            return 1;
        uint64_t allowance = room_measure().bytes;
        uint64_t needed;
        Twins twins = {0};
        for (int i = 0; i < 2; i++)
            twins.copies[i] = heap_copy_create(target, runtime, &allowance, &needed);
        if (take_both(target, &twins)) {
            compare(&twins, &allowance);
            left--;
        }
        for (int i = 0; i < 2; i++)
            heap_copy_destroy(twins.copies[i]);
    }
    return 0;
}
