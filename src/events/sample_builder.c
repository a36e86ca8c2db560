#include "events/sample_builder.h"

void sample_builder_clear(SampleBuilder *builder) {
    snapshot_view_clear(&builder->view);
    g_free(builder->sites.sites);
    g_free(builder->stack);
    text_unref(builder->label);
}

static void set_thread(SampleBuilder *builder, const SnapshotThread *thread, Sample *sample) {
    Bytes label = snapshot_view_from(&builder->view, thread->label);
    label.size = MIN(label.size, thread->label_size);
    if (label.size != strlen(or_empty(builder->label)) ||
        (label.size && memcmp(label.data, builder->label, label.size) != 0))
        text_replace(&builder->label, text_from_bytes(label.data, label.size));
    sample->haskell_thread = thread->id;
    sample->label = builder->label;
}

Sample sample_builder_build(SampleBuilder *builder, const Snapshot *snapshot, const CodeMap *map,
                            Memory heap) {
    snapshot_view_load(&builder->view, snapshot);
    Walk walk = {symbolizer_images(builder->symbolizer), map, &builder->view, heap,
                 &builder->sites};
    Unwound unwound = unwind_snapshot(&walk);
    Bytes kernel = builder->view.kernel_frames;
    size_t needed = builder->sites.depth + kernel.size / WORD + 2;
    if (needed > builder->capacity) {
        builder->capacity = 2 * needed;
        builder->stack = g_renew(const Location *, builder->stack, builder->capacity);
    }
    Sample sample = {
        .os_thread = snapshot->tid,
        .capability = snapshot->capability_number == NO_CAPABILITY_NUMBER
                          ? NO_CAPABILITY
                          : snapshot->capability_number,
        .activity =
            kernel.size > 0 && unwound.activity != ACTIVITY_GC ? ACTIVITY_KERNEL : unwound.activity,
        .status = unwound.status,
        .stack = builder->stack,
        .broken_reason = unwound.broken_reason,
        .thunk = unwound.thunk ? symbolizer_location(builder->symbolizer, unwound.thunk) : NULL,
    };
    for (size_t i = builder->sites.depth; i-- > 0;)
        builder->stack[sample.depth++] =
            symbolizer_location(builder->symbolizer, builder->sites.sites[i]);
    for (size_t i = kernel.size / WORD; i-- > 0;)
        builder->stack[sample.depth++] = symbolizer_kernel_location(
            builder->symbolizer, load_u64(kernel.data + i * WORD) - (i > 0));
    if (sample.depth == 0)
        builder->stack[sample.depth++] =
            symbolizer_pseudo_location(builder->symbolizer, PSEUDO_UNKNOWN_CODE);

    if (unwound.thread)
        set_thread(builder, unwound.thread, &sample);
    return sample;
}

void sample_builder_add_leaf(SampleBuilder *builder, Sample *sample, const char *marker) {
    builder->stack[sample->depth++] = symbolizer_pseudo_location(builder->symbolizer, marker);
}
