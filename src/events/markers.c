#include "events/markers.h"

#include "base/clock.h"
#include "base/log.h"
#include "events/probe_event.h"

static bool find(const EventSetup *setup, const GPtrArray *files, GArray *points, GError **error) {
    static const RuntimePoint wanted[] = {
        // Both only pass R1 on to C, so it holds the text until their first call.
        {"stg_traceMarkerzh", PROBE_MARKER, BREAK_IN_HASKELL},
        {"stg_traceEventzh", PROBE_MESSAGE, BREAK_IN_HASKELL},
        {0},
    };
    if (!probe_points_add_runtime(points, setup->emitter->builder.symbolizer, files, wanted, error))
        return false;
    if (program_files_layout(symbolizer_images(setup->emitter->builder.symbolizer), files)
            .markers_need_eventlog)
        log_notice("from GHC 9.12, markers reach the runtime only under +RTS -l");
    return true;
}

static void take(Event *event, TrackedProcess *tracked, Capture *capture) {
    const Emitter *emitter = ((ProbeEvent *)event)->setup->emitter;
    const Snapshot *snapshot = capture->snapshot;
    MarkerHit hit = SNAPSHOT_GET(snapshot, MarkerHit);
    g_auto(Text) text = text_from_bytes(hit.text, strnlen(hit.text, sizeof hit.text));
    Marker marker = {emitter_time(emitter, snapshot->time),
                     text,
                     hit.is_message,
                     &tracked->sampled,
                     hit.thread,
                     hit.thread ? snapshot->capability_number + 1U : 0};
    if (emitter->sink.marker)
        emitter->sink.marker(emitter->sink.context, &marker);
}

static void destroy(Event *event) {
    const ProbeEvent *self = (ProbeEvent *)event;
    uint64_t lost = sampler_lost(self->setup->sampler, self->setup->trigger);
    if (lost > 0 && self->probes[0])
        log_notice("%" PRIu64 " markers came too fast and were lost; %s", lost,
                   self->type->other_way);
    probe_event_destroy(event);
}

static Event *create(const EventSetup *setup, GError **error) {
    static const ProbeType type = {
        find, .groups = {"traceMarker", "traceEvent"},
        // Markers are of use in pairs, so their windows are long.
        .cycle = 2 * SECOND,
        .other_way = "run the program with +RTS -l and read the recording with --eventlog FILE"};
    ProbeEvent *self = g_new0(ProbeEvent, 1);
    self->event = (Event){take, .destroy = destroy};
    return probe_event_start(self, setup, &type, error);
}

static const EventType markers = {"markers", UNIT_EVENTS, TRIGGER_PROBE, create};
const EventRequest markers_request = {&markers};
