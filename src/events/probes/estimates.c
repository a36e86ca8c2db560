#include "events/probes/estimates.h"

#define MAX_EXAMPLES 128

void estimator_clear(Estimator *estimator) {
    g_clear_pointer(&estimator->examples, g_ptr_array_unref);
    *estimator = (Estimator){0};
}

// Reservoir sampling: each occurrence since the last gap is equally likely to be an example.
void estimator_add(Estimator *estimator, Occurrence *occurrence) {
    if (!estimator->examples)
        estimator->examples = g_ptr_array_new_with_free_func(occurrence_unref);
    GPtrArray *examples = estimator->examples;
    if (estimator->occurrences++ == 0)
        g_ptr_array_set_size(examples, 0);
    if (examples->len == MAX_EXAMPLES) {
        double place = g_random_double() * (double)estimator->occurrences;
        if (place >= MAX_EXAMPLES)
            return;
        g_ptr_array_remove_index_fast(examples, (guint)place);
    }
    g_ptr_array_add(examples, occurrence_ref(occurrence));
}

void estimator_fill(Estimator *estimator, const ProbeGap *gap, const EventSetup *setup,
                    const TrackedProcess *tracked) {
    // The last gap has no window after it, and goes by the one before.
    if (estimator->snapshots > 0)
        estimator->per_snapshot = (double)estimator->occurrences / (double)estimator->snapshots;
    estimator->occurrences = estimator->snapshots = 0;
    const GPtrArray *examples = estimator->examples;
    if (!examples)
        return;
    estimator->owed += gap->missed * estimator->per_snapshot;
    uint64_t total = (uint64_t)estimator->owed;
    uint64_t samples = MIN(total / 2, examples->len);
    uint64_t first = (uint64_t)g_random_int_range(0, (gint32)examples->len);
    for (uint64_t i = 0; i < samples; i++) {
        uint64_t count = total / samples + (i < total % samples);
        uint64_t example = (first + i * examples->len / samples) % examples->len;
        occurrence_send(examples->pdata[example], setup, tracked,
                        gap->start + (gap->end - gap->start) / samples * i, count);
        estimator->owed -= (double)count;
    }
}
