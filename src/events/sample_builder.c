#include "events/sample_builder.h"

#include "capture/saved_chunks.h"
#include "events/collector_locations.h"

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

// Unwinds the snapshot's own copy of the stack, and compares that with the sample. If that copy was
// cut, or ends at a page that could not be read, only the frames that both have count.
static void check_sharing(SampleBuilder *builder, Walk walk, const Sample *sample,
                          size_t user_depth) {
    SiteStack own = {0};
    walk.stack = &own;
    walk.ignores_saved_chunks = true;
    Unwound unwound = unwind_snapshot(&walk);
    bool is_cut = unwound.status == STACK_TRUNCATED ||
                  (unwound.status == STACK_BROKEN && unwound.broken_reason == BROKEN_NO_CHUNK);
    bool is_equal = is_cut || (unwound.status == sample->status && own.depth == user_depth);
    for (size_t i = 0; is_equal && i + is_cut < MIN(own.depth, user_depth); i++)
        is_equal = symbolizer_location(builder->symbolizer, own.sites[i]) ==
                   sample->stack[user_depth - 1 - i];
    builder->checked_stacks++;
    builder->unequal_stacks += !is_equal;
    g_free(own.sites);
}

// Deep stacks repeat a few sites, so the last one's location is often the next one's too.
static size_t add_locations(SampleBuilder *builder, size_t depth) {
    const Site *last = NULL;
    const Location *location = NULL;
    for (size_t i = builder->sites.depth; i-- > 0;) {
        if (builder->sites.sites[i] != last) {
            last = builder->sites.sites[i];
            location = symbolizer_location(builder->symbolizer, last);
        }
        builder->stack[depth++] = location;
    }
    return depth;
}

static void add_collector_work(SampleBuilder *builder, const CollectorWork *work, Sample *sample) {
    const Location *added[MAX_COLLECTOR_LOCATIONS];
    size_t count = collector_locations(builder->symbolizer, work, builder->sites.sites, added);
    const Location **own = builder->stack + sample->depth - work->depth;
    memmove(own + count, own, work->depth * sizeof(Location *));
    memcpy(own, added, count * sizeof(Location *));
    sample->depth += count;
}

Sample sample_builder_build(SampleBuilder *builder, const Snapshot *snapshot, const CodeMap *map,
                            Memory heap) {
    snapshot_view_load(&builder->view, snapshot);
    Walk walk = {symbolizer_images(builder->symbolizer),
                 map,
                 &builder->view,
                 heap,
                 &builder->sites,
                 builder->saved_serial};
    Unwound unwound = unwind_snapshot(&walk);
    Bytes kernel = snapshot_region(snapshot, REGION_KernelFrames).bytes;
    size_t kept = builder->sites.has_skipped_saved ? builder->saved.depth : 0;
    if (!kept) {
        builder->saved = (StackPrefix){builder->saved.id + 1, builder->sites.saved_depth};
        builder->saved_serial = builder->saved.depth ? snapshot_saved_chunks(snapshot)->serial : 0;
    }
    size_t needed = kept + builder->sites.depth + kernel.size / WORD + MAX_COLLECTOR_LOCATIONS + 2;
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
    sample.depth = add_locations(builder, kept);
    // A sink may hold on to the frames of a prefix, so after a rename the prefix counts as another.
    uint64_t renames = symbolizer_renames(builder->symbolizer);
    builder->saved.id += renames != builder->renames;
    builder->renames = renames;
    sample.prefix = kept ? builder->saved : (StackPrefix){0};
    if (snapshot_saved_chunks(snapshot) && SNAPSHOT_GET(snapshot, ChunkKeys).is_checked)
        check_sharing(builder, walk, &sample, sample.depth);
    if (unwound.collector.depth > 0)
        add_collector_work(builder, &unwound.collector, &sample);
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
