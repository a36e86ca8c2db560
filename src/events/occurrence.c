#include "events/occurrence.h"

#include "code/callee.h"

Occurrence *occurrence_create(Capture *capture) {
    Occurrence *occurrence = g_rc_box_new(Occurrence);
    *occurrence = (Occurrence){capture->snapshot->time, 1, capture_ref(capture)};
    return occurrence;
}

Occurrence *occurrence_ref(Occurrence *occurrence) {
    return g_rc_box_acquire(occurrence);
}

static void occurrence_clear(void *pointer) {
    Occurrence *occurrence = pointer;
    capture_destroy(occurrence->capture);
    capture_destroy(occurrence->thrower);
}

void occurrence_unref(void *occurrence) {
    if (occurrence)
        g_rc_box_release_full(occurrence, occurrence_clear);
}

static void add_frames(GPtrArray *stack, const Sample *sample, size_t count) {
    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(stack, (void *)sample->stack[i]);
}

static void add_pseudo_frame(GPtrArray *stack, Symbolizer *symbolizer, const char *name) {
    if (name)
        g_ptr_array_add(stack, (void *)symbolizer_pseudo_location(symbolizer, name));
}

// Without the runtime's functions at its top, which only lead to the probe.
static void add_thrower(GPtrArray *stack, SampleBuilder *builder, const Capture *thrower,
                        Memory heap) {
    Sample sample = sample_builder_build(builder, thrower->snapshot, thrower->map, heap);
    size_t skipped = 0;
    while (skipped + 1 < builder->sites.depth && builder->sites.sites[skipped]->in_runtime &&
           !builder->sites.sites[skipped]->shape.type)
        skipped++;
    add_frames(stack, &sample, sample.depth - skipped);
}

// `stack` ends with the builder's sites. The top frame is below the code that runs, if that is
// among them, and below any thunks that it is evaluating.
static void add_callee(GPtrArray *stack, const SampleBuilder *builder, GHashTable *callees) {
    const SiteStack *sites = &builder->sites;
    size_t top = 0;
    while (top < sites->depth &&
           (!sites->sites[top]->shape.type || sites->sites[top]->shape.type == TYPE_UPDATE_FRAME))
        top++;
    if (top == sites->depth)
        return;
    const Site *frame = sites->sites[top];
    // The callee goes inside the inferred callers, which wait for it.
    while (top > 0 && sites->sites[top - 1]->kind == SITE_INFERRED)
        top--;
    if (top > 0 && sites->sites[top - 1]->kind != SITE_STG)
        return;
    void *key = as_key(symbolizer_location(builder->symbolizer, frame)->id);
    if (!g_hash_table_contains(callees, key))
        g_hash_table_insert(callees, key, as_key(frame_callee(frame)));
    uint64_t callee = GPOINTER_TO_SIZE(g_hash_table_lookup(callees, key));
    if (callee && (top == 0 || sites->sites[top - 1]->procedure != callee))
        g_ptr_array_insert(stack, (gint)(stack->len - top),
                           (void *)symbolizer_location(builder->symbolizer,
                                                       image_site(frame->image, callee, SITE_STG)));
}

static Sample sample_without_stack(const Snapshot *snapshot) {
    return (Sample){.os_thread = snapshot->tid,
                    .capability = snapshot->capability_number == NO_CAPABILITY_NUMBER
                                      ? NO_CAPABILITY
                                      : snapshot->capability_number};
}

Sample occurrence_sample(const Occurrence *occurrence, SampleBuilder *builder, Memory heap,
                         GPtrArray *stack) {
    Symbolizer *symbolizer = builder->symbolizer;
    const Capture *capture = occurrence->capture;
    if (occurrence->thrower)
        add_thrower(stack, builder, occurrence->thrower, heap);
    add_pseudo_frame(stack, symbolizer, occurrence->root);
    Sample sample = occurrence->has_no_stack
                        ? sample_without_stack(capture->snapshot)
                        : sample_builder_build(builder, capture->snapshot, capture->map, heap);
    add_frames(stack, &sample, sample.depth);
    if (occurrence->callees && sample.depth == builder->sites.depth)
        add_callee(stack, builder, occurrence->callees);
    const Site *last = occurrence->last_code
                           ? image_cache_find(symbolizer_images(symbolizer), capture->map,
                                              occurrence->last_code, SITE_STG)
                           : NULL;
    if (last && !last->in_runtime)
        g_ptr_array_add(stack, (void *)symbolizer_location(symbolizer, last));
    for (size_t i = 0; i < G_N_ELEMENTS(occurrence->leaves); i++)
        add_pseudo_frame(stack, symbolizer, occurrence->leaves[i]);
    sample.stack = (const Location *const *)stack->pdata;
    sample.prefix = (StackPrefix){0};
    sample.depth = stack->len;
    sample.activity = occurrence->has_activity ? occurrence->activity : sample.activity;
    return sample;
}

void occurrence_send(const Occurrence *occurrence, const EventSetup *setup,
                     const TrackedProcess *tracked) {
    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    Sample sample =
        occurrence_sample(occurrence, &setup->emitter->builder, tracked_memory(tracked), stack);
    sample.process = &tracked->sampled;
    sample.count = 1;
    emitter_send(setup->emitter, setup->index, &sample, occurrence->time, occurrence->weight);
}
