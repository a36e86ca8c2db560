// A collection is the sample `[GC: generation N]`, whose time is its start. If it had to wait for a
// thread to stop, a sample of that thread comes just before it.
#include "eventlog/pause_samples.h"

bool pause_of_sample(const Sample *sample, GcPause *out) {
    const char *root = sample->depth > 0 ? sample->stack[0]->frames[0].name : "";
    *out =
        (GcPause){sample->time, sample->time + sample->weight, sample->process, UNKNOWN_GENERATION};
    if (g_str_has_prefix(root, FRAME_COLLECTION_PREFIX))
        out->generation =
            (uint32_t)g_ascii_strtoull(root + strlen(FRAME_COLLECTION_PREFIX), NULL, 10);
    if (sample->activity == ACTIVITY_WAITING) {
        out->waiting = sample->weight;
        out->awaited_thread = sample->haskell_thread;
    }
    return sample->count <= 1 && out->end >= out->start;
}
