// A marker does not name its thread (rts/Trace.c). But it lies in the block of the capability that
// ran it, after that thread's RUN_THREAD, so following those events tells whose it is.
#include "eventlog/standard_events.h"

#include "base/clock.h"

typedef struct {
    uint64_t thread; // 0 while it runs none
    bool is_collecting;
    GcPause pause;
} CapabilityState;

StandardEvents standard_events_make(Recording *recording) {
    return (StandardEvents){recording, g_array_new(false, true, sizeof(CapabilityState))};
}

void standard_events_clear(StandardEvents *events) {
    g_clear_pointer(&events->capabilities, g_array_unref);
}

static Text rest_as_text(Cursor *cursor) {
    Bytes rest = cursor_rest(cursor);
    return text_from_bytes(rest.data, rest.size);
}

static void read_arguments(SampledProcess *process, Cursor *cursor) {
    g_autoptr(GString) command = g_string_new(cursor_string(cursor));
    g_autofree char *name = g_path_get_basename(command->str);
    while (cursor->remaining > 0)
        g_string_append_printf(command, " %s", cursor_string(cursor));
    text_replace(&process->name, text_new(name));
    text_replace(&process->command, text_new(command->str));
}

// NULL for an event of no capability. Also in a recording of ours, whose events of this kind were
// made up from samples, and so must not be read back as exact.
static CapabilityState *state_of(StandardEvents *events, const LogEvent *event) {
    if (event->capability == NO_BLOCK_CAPABILITY || events->recording->info.sampler)
        return NULL;
    if (event->capability >= events->capabilities->len)
        g_array_set_size(events->capabilities, event->capability + 1U);
    return &g_array_index(events->capabilities, CapabilityState, event->capability);
}

// Each capability that takes part in a collection tells of it; pauses_merge makes one of those.
static void follow_capability(Recording *recording, CapabilityState *state, const LogEvent *event) {
    Cursor cursor = cursor_over(event->payload);
    uint64_t subject = cursor_big_endian(&cursor, 4);
    if (event->type == EVENT_RUN_THREAD || event->type == EVENT_STOP_THREAD) {
        state->thread = event->type == EVENT_RUN_THREAD ? subject : 0;
    } else if (event->type == EVENT_GC_START) {
        state->is_collecting = true;
        state->pause = (GcPause){event->time, 0, &recording->main_process, UNKNOWN_GENERATION};
    } else if (event->type == EVENT_GC_STATISTICS) {
        state->pause.generation = (uint32_t)cursor_big_endian(&cursor, 2);
    } else if (event->type == EVENT_GC_END && state->is_collecting) {
        state->is_collecting = false;
        state->pause.end = MAX(event->time, state->pause.start);
        g_array_append_val(recording->pauses, state->pause);
    }
}

static void add_marker(Recording *recording, const CapabilityState *state, const LogEvent *event) {
    g_auto(Text) text = text_from_bytes(event->payload.data, event->payload.size);
    Marker marker = {event->time,
                     text,
                     event->type == EVENT_USER_MESSAGE,
                     state ? &recording->main_process : recording->next_marker.process,
                     state ? state->thread : recording->next_marker.haskell_thread,
                     (uint16_t)(event->capability + 1)};
    marker_log_add(recording->markers, &marker);
}

void standard_events_scan(StandardEvents *events, const LogEvent *event) {
    Recording *recording = events->recording;
    CapabilityState *state = state_of(events, event);
    if (state)
        follow_capability(recording, state, event);
    if (event->type == EVENT_USER_MARKER || event->type == EVENT_USER_MESSAGE)
        add_marker(recording, state, event);
    Cursor cursor = cursor_over(event->payload);
    uint64_t subject = cursor_big_endian(&cursor, 4);
    if (event->type == EVENT_THREAD_LABEL) {
        g_hash_table_insert(recording->labels, as_key(subject), (void *)rest_as_text(&cursor));
    } else if (event->type == EVENT_WALL_CLOCK_TIME && !recording->info.wall_start) {
        uint64_t seconds = cursor_big_endian(&cursor, 8);
        recording->info.wall_start = seconds * SECOND + cursor_big_endian(&cursor, 4) - event->time;
    } else if (event->type == EVENT_PROGRAM_ARGUMENTS) {
        read_arguments(&recording->main_process, &cursor);
    } else if (event->type == EVENT_RTS_IDENTIFIER) {
        text_replace(&recording->main_process.runtime, rest_as_text(&cursor));
    } else if (event->type == EVENT_PROCESS_ID) {
        recording->main_process.pid = (uint32_t)cursor_big_endian(&cursor, 4);
    }
}
