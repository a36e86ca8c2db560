#include "collector/event_set.h"

#include "base/clock.h"
#include "events/alloc/allocation_sampler.h"
#include "events/markers.h"

#define NO_TRIGGER UINT32_MAX

typedef struct {
    EventSetup setup;
    Event *event; // NULL until the set starts
    uint64_t next_poll;
} Member;

struct EventSet {
    const SamplerOptions *sampling;
    EventRequest
        allocation;   // of the allocation sampler, which is the first member if it has a type
    Member *recorded; // the events of the recording; markers come after those
    uint32_t recorded_count;
    uint32_t count;
    Member members[MAX_EVENTS + 2];
};

#define FOR_EACH_EVENT(name, set)                                                                  \
    for (Member *name = (Member *)(set)->members;                                                  \
         name < (set)->members + (set)->count && name->event; name++)

// Events that want a timer at the same rate share one, so the target is interrupted only once.
// Those that want watchpoints share the allocation sampler's.
static uint32_t add_trigger(SamplerOptions *sampling, const EventRequest *request,
                            uint64_t counter_period) {
    const EventType *type = request->type;
    if (type->trigger == TRIGGER_NONE)
        return NO_TRIGGER;
    Trigger trigger = {type->trigger,   type->name,       request->frequency, 0,
                       type->perf_type, type->perf_config};
    if (type->trigger == TRIGGER_TIMER)
        trigger.period = sampling_period(request->frequency);
    else if (type->trigger == TRIGGER_COUNTER)
        trigger.period = counter_period;
    bool may_share = trigger.kind == TRIGGER_TIMER || trigger.kind == TRIGGER_WATCHPOINT;
    for (uint32_t i = 0; may_share && i < sampling->trigger_count; i++) {
        if (sampling->triggers[i].kind == trigger.kind &&
            sampling->triggers[i].period == trigger.period)
            return i;
    }
    sampling->triggers[sampling->trigger_count] = trigger;
    return sampling->trigger_count++;
}

static bool check_requests(const GArray *requests, uint64_t counter_period, const Target *target,
                           GError **error) {
    bool has_counter = false;
    for (guint i = 0; i < requests->len; i++) {
        const EventType *type = g_array_index(requests, EventRequest, i).type;
        has_counter |= type->trigger == TRIGGER_COUNTER;
        if (type->needs_chosen_programs && target_is_everything(target))
            return fail_as(error, ERROR_USAGE,
                           "-e %s follows chosen programs; use -p PID or -- COMMAND", type->name);
    }
    return !counter_period || has_counter ||
           fail_as(error, ERROR_USAGE,
                   "--count is for perf events such as page-faults; use -F with -e %s",
                   g_array_index(requests, EventRequest, 0).name);
}

static void add_member(EventSet *set, const EventRequest *request, uint64_t counter_period,
                       SamplerOptions *sampling) {
    Member *member = &set->members[set->count++];
    member->setup =
        (EventSetup){request, .index = set->recorded ? (uint32_t)(member - set->recorded) : 0,
                     .trigger = add_trigger(sampling, request, counter_period)};
    sampling->counts_held_up |= request->type->counts_held_up;
    sampling->names_peers |= request->type->names_peers;
    sampling->follows_objects |= request->type->follows_objects;
}

EventSet *event_set_plan(const GArray *requests, bool wants_markers, uint64_t counter_period,
                         SamplerOptions *sampling, GError **error) {
    G_STATIC_ASSERT(MAX_TRIGGERS > MAX_EVENTS);
    if (!check_requests(requests, counter_period, &sampling->target, error))
        return NULL;
    EventSet *set = g_new(EventSet, 1);
    *set = (EventSet){sampling, .recorded_count = requests->len};
    FOR_EACH_ELEMENT (const EventRequest, request, requests) {
        if (request->type->trigger == TRIGGER_WATCHPOINT)
            set->allocation =
                (EventRequest){&allocation_sampler_type, (char *)allocation_sampler_type.name,
                               .frequency = MAX(set->allocation.frequency, request->frequency)};
    }
    if (set->allocation.type)
        add_member(set, &set->allocation, counter_period, sampling);
    set->recorded = set->members + set->count;
    FOR_EACH_ELEMENT (const EventRequest, request, requests)
        add_member(set, request, counter_period, sampling);
    if (wants_markers)
        add_member(set, &markers_request, counter_period, sampling);
    return set;
}

bool event_set_start(EventSet *set, EventSetup common, GError **error) {
    for (Member *member = set->members; member < set->members + set->count; member++) {
        common.request = member->setup.request;
        common.index = member->setup.index;
        common.trigger = member->setup.trigger;
        member->setup = common;
        member->event = common.request->type->create(&member->setup, error);
        if (!member->event)
            return false;
        if (common.request == &set->allocation)
            common.allocation_sampler = member->event;
    }
    return true;
}

void event_set_destroy(EventSet *set) {
    if (!set)
        return;
    FOR_EACH_EVENT (member, set) {
        g_clear_error(&member->event->failure);
        member->event->destroy(member->event);
    }
    g_free(set);
}

void event_set_describe(const EventSet *set, ProfileInfo *info) {
    for (uint32_t i = 0; i < set->recorded_count; i++) {
        const EventSetup *setup = &set->recorded[i].setup;
        EventInfo *event = &info->events[info->event_count++];
        *event = (EventInfo){text_new(setup->request->name), setup->request->type->unit};
        const Trigger *trigger =
            setup->trigger == NO_TRIGGER ? NULL : &set->sampling->triggers[setup->trigger];
        event->interval = set->recorded[i].event->sample_interval;
        if (!trigger || !trigger_has_rate(trigger->kind) || event->interval)
            continue;
        // A timer's period is a time, so it is no weight for an event of another unit.
        if (trigger->kind != TRIGGER_TIMER || event->unit == UNIT_NANOSECONDS)
            event->period = trigger->period;
        if (trigger->kind != TRIGGER_COUNTER || trigger->period == 0)
            event->interval = sampling_period(trigger->frequency);
    }
}

uint64_t event_set_lost(const EventSet *set, uint32_t event) {
    const EventSetup *setup = &set->recorded[event].setup;
    return setup->trigger == NO_TRIGGER ? 0 : sampler_lost(setup->sampler, setup->trigger);
}

const GError *event_set_failure(const EventSet *set) {
    FOR_EACH_EVENT (member, set) {
        if (member->event->failure)
            return member->event->failure;
    }
    return NULL;
}

uint64_t event_set_poll_interval(const EventSet *set) {
    uint64_t shortest = UINT64_MAX;
    FOR_EACH_EVENT (member, set) {
        if (member->event->poll)
            shortest = MIN(shortest, MAX(member->event->poll_interval, MILLISECOND));
    }
    return shortest == UINT64_MAX ? 0 : shortest;
}

void event_set_take(EventSet *set, TrackedProcess *tracked, Capture *capture) {
    FOR_EACH_EVENT (member, set) {
        if (member->event->take && member->setup.trigger == capture->snapshot->trigger)
            member->event->take(member->event, tracked, capture);
    }
}

void event_set_attach(EventSet *set, TrackedProcess *tracked) {
    FOR_EACH_EVENT (member, set) {
        if (member->event->attach)
            member->event->attach(member->event, tracked);
    }
}

void event_set_poll(EventSet *set, const GPtrArray *processes) {
    // The caller's timer may come a little early, and should not then miss a whole round.
    uint64_t slack = event_set_poll_interval(set) / 2;
    FOR_EACH_EVENT (member, set) {
        if (!member->event->poll || clock_until(member->next_poll) > slack)
            continue;
        member->next_poll = clock_now() + member->event->poll_interval;
        FOR_EACH (TrackedProcess *, tracked, processes)
            member->event->poll(member->event, tracked);
    }
}

void event_set_forget(EventSet *set, TrackedProcess *tracked) {
    FOR_EACH_EVENT (member, set) {
        if (member->event->forget)
            member->event->forget(member->event, tracked);
    }
}

void event_set_flush(EventSet *set, TrackedProcess *tracked) {
    FOR_EACH_EVENT (member, set) {
        if (member->event->flush)
            member->event->flush(member->event, tracked);
    }
}

void event_set_enable(EventSet *set, bool enabled) {
    FOR_EACH_EVENT (member, set) {
        if (member->event->set_enabled)
            member->event->set_enabled(member->event, enabled);
    }
}

void event_set_update(EventSet *set) {
    FOR_EACH_EVENT (member, set) {
        if (member->event->update)
            member->event->update(member->event);
    }
}
