// CPU time, and the kernel's other counters. Each snapshot is one sample, which weighs as much as
// was counted since the one before.
#include "events/event.h"

#include <linux/perf_event.h>

typedef struct {
    Event event;
    const EventSetup *setup;
} CounterEvent;

static void take(Event *event, TrackedProcess *tracked, Capture *capture) {
    const EventSetup *setup = ((CounterEvent *)event)->setup;
    Sample sample = emitter_build(setup->emitter, tracked, capture->snapshot, capture->map);
    emitter_send(setup->emitter, setup->index, &sample, capture->snapshot->time,
                 capture->snapshot->weight);
}

static void destroy(Event *event) {
    g_free(event);
}

static Event *create(const EventSetup *setup, GError **error) {
    CounterEvent *self = g_new(CounterEvent, 1);
    *self = (CounterEvent){{take, .destroy = destroy}, setup};
    return &self->event;
}

#define DEFINE_COUNTER(identifier, name, type, config)                                             \
    DEFINE_EVENT(identifier, name, UNIT_EVENTS, TRIGGER_COUNTER, create,                           \
                 .perf_type = PERF_TYPE_##type, .perf_config = PERF_COUNT_##config)

DEFINE_EVENT(cpu, "cpu", UNIT_NANOSECONDS, TRIGGER_TIMER, create)
DEFINE_COUNTER(cycles, "cycles", HARDWARE, HW_CPU_CYCLES)
DEFINE_COUNTER(instructions, "instructions", HARDWARE, HW_INSTRUCTIONS)
DEFINE_COUNTER(cache_misses, "cache-misses", HARDWARE, HW_CACHE_MISSES)
DEFINE_COUNTER(branch_misses, "branch-misses", HARDWARE, HW_BRANCH_MISSES)
DEFINE_COUNTER(page_faults, "page-faults", SOFTWARE, SW_PAGE_FAULTS)
DEFINE_COUNTER(context_switches, "context-switches", SOFTWARE, SW_CONTEXT_SWITCHES)
