#include "profile/collector_totals.h"

#include "base/containers.h"

#include <xxhash.h>

// Texts are interned, so the pointers are the key.
#define KEY_BYTES offsetof(CollectorRow, weight)

static guint hash_row(const void *row) {
    return (guint)XXH3_64bits(row, KEY_BYTES);
}

static gboolean are_same_row(const void *left, const void *right) {
    return memcmp(left, right, KEY_BYTES) == 0;
}

static void row_destroy(void *pointer) {
    CollectorRow *row = pointer;
    text_unref(row->kind);
    text_unref(row->phase);
    text_unref(row->object);
    text_unref(row->holder);
    text_unref(row->asker);
    g_free(row);
}

GHashTable *collector_totals_create(void) {
    return g_hash_table_new_full(hash_row, are_same_row, NULL, row_destroy);
}

static void add_row(GHashTable *totals, CollectorRow row) {
    CollectorRow *known = g_hash_table_lookup(totals, &row);
    if (known) {
        known->weight += row.weight;
        return;
    }
    known = g_new(CollectorRow, 1);
    *known = (CollectorRow){text_ref(row.kind),   text_ref(row.phase), text_ref(row.object),
                            text_ref(row.holder), text_ref(row.asker), row.weight};
    g_hash_table_add(totals, known);
}

static Text name_of(const Frame *frame) {
    return frame ? frame->name : NULL;
}

void collector_totals_add(GHashTable *totals, const Sample *sample) {
    CollectorFrames frames = collector_frames_of(sample);
    if (frames.root)
        add_row(totals,
                (CollectorRow){name_of(frames.kind), name_of(frames.phase), name_of(frames.object),
                               name_of(frames.holder), name_of(frames.asker), sample->weight});
}

static CollectorRow with_only(const CollectorRow *row, CollectorKeys keys) {
    return (CollectorRow){keys & COLLECTOR_BY_PHASE ? row->kind : NULL,
                          keys & COLLECTOR_BY_PHASE ? row->phase : NULL,
                          keys & COLLECTOR_BY_OBJECT ? row->object : NULL,
                          keys & COLLECTOR_BY_HOLDER ? row->holder : NULL,
                          keys & COLLECTOR_BY_ASKER ? row->asker : NULL,
                          row->weight};
}

static int compare_rows(const void *left, const void *right) {
    const CollectorRow *a = left;
    const CollectorRow *b = right;
    const int orders[] = {COMPARE(b->weight, a->weight),   g_strcmp0(a->kind, b->kind),
                          g_strcmp0(a->phase, b->phase),   g_strcmp0(a->object, b->object),
                          g_strcmp0(a->holder, b->holder), g_strcmp0(a->asker, b->asker)};
    size_t first = 0;
    while (first + 1 < G_N_ELEMENTS(orders) && orders[first] == 0)
        first++;
    return orders[first];
}

GArray *collector_totals_by(GHashTable *totals, CollectorKeys keys, const CollectorRow *within,
                            CollectorKeys same) {
    g_autoptr(GHashTable) merged = collector_totals_create();
    CollectorRow wanted = within ? with_only(within, same) : (CollectorRow){0};
    FOR_EACH_VALUE (const CollectorRow *, row, totals) {
        CollectorRow own = with_only(row, same);
        if (are_same_row(&own, &wanted))
            add_row(merged, with_only(row, keys));
    }
    GArray *rows = g_array_new(false, false, sizeof(CollectorRow));
    FOR_EACH_VALUE (const CollectorRow *, row, merged)
        g_array_append_vals(rows, row, 1);
    g_array_sort(rows, compare_rows);
    return rows;
}

// Only the samples that caught it being copied have its holder.
char *collector_totals_describe_holder(GHashTable *totals, const CollectorRow *object) {
    g_autoptr(GArray) holders = collector_totals_by(totals, COLLECTOR_BY_HOLDER, object,
                                                    COLLECTOR_BY_PHASE | COLLECTOR_BY_OBJECT);
    uint64_t held = 0;
    const CollectorRow *commonest = NULL;
    FOR_EACH_ELEMENT (const CollectorRow, row, holders) {
        held += row->holder ? row->weight : 0;
        commonest = commonest || !row->holder ? commonest : row;
    }
    return commonest && commonest->holder != object->object && commonest->weight > held / 2 &&
                   held > object->weight / 4
               ? g_strdup_printf("mostly held by %s", commonest->holder)
               : NULL;
}
