// -e alloc: which code allocates. Each of the allocation sampler's charges is a sample.
#include "events/alloc/allocation_sampler.h"

typedef struct {
    Event event;
    Emitter *emitter;
    uint32_t index;
} AllocEvent;

static void send(void *context, const TrackedProcess *tracked, const Charge *charge) {
    const AllocEvent *self = context;
    static const Snapshot nothing = {.size = sizeof nothing,
                                     .capability_number = NO_CAPABILITY_NUMBER};
    const Capture *capture = charge->capture;
    uint64_t bytes = (uint64_t)(charge->bytes + 0.5);
    if (bytes == 0)
        return;
    Sample sample = emitter_build(self->emitter, tracked, capture ? capture->snapshot : &nothing,
                                  capture ? capture->map : tracked->map);
    if (!capture) {
        sample.depth = 0;
        sample.activity = ACTIVITY_RUNTIME;
        sample_builder_add_leaf(&self->emitter->builder, &sample, charge->pseudo_name);
    }
    emitter_send(self->emitter, self->index, &sample, charge->time, bytes);
}

static void destroy(Event *event) {
    g_free(event);
}

static Event *create(const EventSetup *setup, GError **error) {
    AllocEvent *self = g_new(AllocEvent, 1);
    *self = (AllocEvent){{.destroy = destroy}, setup->emitter, setup->index};
    allocation_sampler_listen(setup->allocation_sampler, send, self);
    return &self->event;
}

DEFINE_EVENT(alloc, "alloc", UNIT_BYTES, TRIGGER_WATCHPOINT, create, .needs_chosen_programs = true)
