#include "../fixtures/made_recording.h"
#include "../fixtures/program.h"
#include "units.h"

#include "eventlog/recording.h"
#include "eventlog/recording_writer.h"

#define LOCATION_COUNT 50
#define SAMPLE_COUNT 120

typedef struct {
    Location *locations[LOCATION_COUNT];
    GPtrArray *written; // each sample as text
    EventWriter events;
} Log;

static void describe(void *texts, const Sample *sample) {
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%" PRIu64 " %" PRIu64 " %u %u %u %" PRIu64 " %s %d %d", sample->time,
                    sample->weight, sample->process->pid, sample->os_thread, sample->capability,
                    sample->haskell_thread, or_empty(sample->label), sample->activity,
                    sample->status);
    for (size_t i = 0; i < sample->depth; i++)
        g_string_append_printf(text, ";%s", sample->stack[i]->frames[0].name);
    g_ptr_array_add(texts, g_string_free(text, false));
}

static void log_clear(Log *log) {
    for (size_t i = 0; i < LOCATION_COUNT; i++)
        location_destroy(log->locations[i]);
    g_ptr_array_unref(log->written);
    event_writer_clear(&log->events);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Log, log_clear)

// Each stack keeps a part of the last, and then has runs of repeated frames.
static void change_stack(GPtrArray *stack, const Log *log, GRand *random, int most) {
    g_ptr_array_set_size(stack, g_rand_int_range(random, 0, (gint32)stack->len + 1));
    for (int added = g_rand_int_range(random, 1, most); added > 0; added--) {
        bool repeats = stack->len > 3 && g_rand_boolean(random);
        g_ptr_array_add(stack, repeats
                                   ? stack->pdata[stack->len - 3]
                                   : log->locations[g_rand_int_range(random, 0, LOCATION_COUNT)]);
    }
}

static void write_log(Log *log, uint32_t seed, int most_added, RecordingStyle style) {
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    *log = (Log){.written = g_ptr_array_new_with_free_func(g_free)};
    for (uint32_t i = 0; i < LOCATION_COUNT; i++) {
        g_autofree char *name = g_strdup_printf("Módulo.f%u", i);
        log->locations[i] = location_create_pseudo(i + 1, name);
    }
    ProfileInfo info = {1, "bpf", "test", 1, {{"cpu", UNIT_NANOSECONDS, 1000}}};
    event_writer_init(&log->events);
    event_writer_begin_log(&log->events, &info);
    g_autoptr(RecordingWriter) writer = recording_writer_create(&log->events, &info, style);
    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    g_auto(Text) label = text_new("a\nlabel");
    g_auto(ShownStack) shown = {0};
    for (uint32_t i = 0; i < SAMPLE_COUNT; i++) {
        change_stack(stack, log, random, i % 40 == 39 ? most_added : 8);
        SampledProcess process = {1 + i % 3, 100 + i % 3};
        Sample sample = {1000 * (uint64_t)i,
                         g_rand_int(random),
                         &process,
                         i % 7,
                         i % 5 ? i % 4 : NO_CAPABILITY,
                         i % 6,
                         i % 6 == 2 ? label : NULL,
                         i % ACTIVITY_COUNT,
                         i % STACK_STATUS_COUNT,
                         (const Location *const *)stack->pdata,
                         stack->len};
        shown.depth = 0;
        fold_sample(&sample, &(FoldRules){.raw = true}, &shown);
        recording_writer_add(writer, &sample);
        recording_writer_stack(writer, &sample, &shown);
        describe(log->written, &sample);
    }
    event_writer_end_log(&log->events);
}

// NULL if it does not open.
static GPtrArray *read_log(Bytes bytes) {
    g_autoptr(Recording) recording = recording_open(temporary_file(bytes), NULL);
    GPtrArray *texts = recording ? g_ptr_array_new_with_free_func(g_free) : NULL;
    if (recording)
        recording_replay(recording, 0, &(Sink){texts, describe});
    return texts;
}

static void check_prefix(const Log *log, const GPtrArray *read, bool only_stacks) {
    for (guint i = 0; i < MIN(read->len, log->written->len); i++) {
        const char *expected = log->written->pdata[i];
        const char *actual = read->pdata[i];
        CU_ASSERT_STRING_EQUAL(only_stacks ? strchr(actual, ';') : actual,
                               only_stacks ? strchr(expected, ';') : expected);
    }
}

UNIT_TEST(samples_come_back_as_they_were) {
    for (uint32_t seed = 0; seed < 10; seed++) {
        g_auto(Log) log;
        // The deepest need several messages each.
        write_log(&log, seed, seed == 0 ? 200000 : 300, (RecordingStyle){WIRE_0_5});
        g_autoptr(GPtrArray) read = read_log(bytes_of_array(log.events.output));
        CU_ASSERT_EQUAL(read->len, SAMPLE_COUNT);
        check_prefix(&log, read, false);
    }
}

UNIT_TEST(standard_messages_hold_the_stacks_in_both_formats) {
    for (WireFormat wire = WIRE_0_5; wire <= WIRE_0_4; wire++) {
        g_auto(Log) log;
        write_log(&log, 1, 20000, (RecordingStyle){wire, .omits_own_records = true});
        g_autoptr(GPtrArray) read = read_log(bytes_of_array(log.events.output));
        CU_ASSERT_EQUAL(read->len, SAMPLE_COUNT);
        check_prefix(&log, read, true);
    }
}

UNIT_TEST(a_log_cut_anywhere_gives_its_whole_samples) {
    g_auto(Log) log;
    write_log(&log, 2, 20, (RecordingStyle){WIRE_0_5});
    guint earlier = 0;
    for (size_t size = 0; size <= log.events.output->len; size += size < 3000 ? 1 : 37) {
        g_autoptr(GPtrArray) read = read_log((Bytes){log.events.output->data, size});
        CU_ASSERT((read ? read->len : 0) >= earlier);
        if (read) {
            check_prefix(&log, read, false);
            earlier = read->len;
        }
    }
    CU_ASSERT(earlier >= SAMPLE_COUNT - 1);
}

UNIT_TEST(a_log_that_follows_one_cut_anywhere_is_read_whole) {
    g_auto(Log) log;
    write_log(&log, 3, 20, (RecordingStyle){WIRE_0_5});
    const GByteArray *whole = log.events.output;
    for (size_t size = 5000; size < 5080; size++) {
        g_autoptr(GPtrArray) first = read_log((Bytes){whole->data, size});
        g_autoptr(GByteArray) joined = g_byte_array_new();
        append_bytes(joined, whole->data, size);
        append_bytes(joined, whole->data, whole->len);
        g_autoptr(GPtrArray) both = read_log(bytes_of_array(joined));
        CU_ASSERT_EQUAL(both->len, first->len + SAMPLE_COUNT);
    }
}

UNIT_TEST(a_later_name_overrides_an_earlier) {
    g_auto(EventWriter) events;
    event_writer_init(&events);
    event_writer_begin_log(&events, &(ProfileInfo){0});
    g_autoptr(RecordingWriter) writer = recording_writer_create(
        &events, &(ProfileInfo){.event_count = 1, {{"cpu"}}}, (RecordingStyle){0});
    g_autoptr(Location) location = location_create_pseudo(1, "early");
    Sink sink = recording_writer_sink(writer);
    sink.sample(writer, &(Sample){.process = &(SampledProcess){1},
                                  .stack = (const Location *[]){location},
                                  .depth = 1});
    text_replace(&location->frames[0].name, text_new("late"));
    sink.renamed(writer, location);
    event_writer_end_log(&events);
    g_autoptr(GPtrArray) read = read_log(bytes_of_array(events.output));
    CHECK_TEXT(strchr(read->pdata[0], ';'), ";late");
}

static void append_event(GByteArray *out, uint16_t type, const char *payload, size_t size,
                         size_t claimed) {
    append_big_endian(out, type, 2);
    append_big_endian(out, 5, 8);
    append_big_endian(out, claimed, 2);
    append_bytes(out, payload, size);
}

// The tables come last, as in a short run, and with the length that GHC 9.6 declares. The frame has
// no label, so it gets that of the function before it.
UNIT_TEST(info_table_frames_of_the_other_profiler_are_named) {
    static const char header[] = "hdrbhetb"
                                 "etb\0\0\xa9\xff\xff\0\0\0\1i\0\0\0\0ete\0"
                                 "etb\0\0\xb5\xff\xff\0\0\0\1b\0\0\0\0ete\0hetehdredatb";
    static const char old_stack[] = "\xff\xca\0\0\0\0\0\0\0\7\0\1\1\0\0\0\0\0\0\0\x09";
    static const char new_stack[] = "\xff\xca\0\0\0\0\0\0\0\0\0\0\0\7\0\1\1\0\0\0\0\0\0\0\x09";
    static const char table[] = "\0\0\0\0\0\0\0\x09sat_info\0"
                                "53\0\0\0Main\0:";
    static const char function[] = "\0\0\0\0\0\0\0\x05go_info\0"
                                   "14\0\0go\0Main\0Main.hs:3:1-9";
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    append_bytes(bytes, header, sizeof header - 1);
    append_event(bytes, EVENT_USER_BINARY, old_stack, sizeof old_stack - 1, sizeof old_stack - 1);
    append_event(bytes, EVENT_USER_BINARY, new_stack, sizeof new_stack - 1, sizeof new_stack - 1);
    append_event(bytes, EVENT_INFO_TABLE, table, sizeof table, sizeof table + 1);
    append_event(bytes, EVENT_INFO_TABLE, function, sizeof function, sizeof function + 1);
    append_big_endian(bytes, EVENT_END_OF_DATA, 2);
    g_autoptr(GPtrArray) read = read_log(bytes_of_array(bytes));
    CU_ASSERT_EQUAL(read->len, 2);
    FOR_EACH (const char *, sample, read)
        CHECK_TEXT(sample, "5 1 0 0 0 7  0 0;Main.go");
}

// The type of the next event starts with a NUL, which completes the signature of a header.
UNIT_TEST(a_marker_cannot_pass_for_the_start_of_another_log) {
    g_autoptr(MadeRecording) made = made_recording_create("cpu");
    made_sample(made, (Sample){10, 1}, "main;before");
    made_marker(made, 20, 1, "hdrbhetbetb");
    made_sample(made, (Sample){30, 1}, "main;after");
    g_autoptr(Recording) recording = made_recording_open(made, 40);
    CHECK_TEXT(recording->damage, NULL);
    CU_ASSERT(recording->sample_counts[0] == 2 && marker_log_count(recording->markers) == 1);
}

static void note_activity(void *activity, const Sample *sample) {
    *(Activity *)activity = sample->activity;
}

// The labels and modules are those of rts/Profiling.c.
UNIT_TEST(the_runtimes_own_cost_centres_are_not_haskell_code) {
    static const struct {
        const char *label;
        const char *module;
        Activity activity;
    } centres[] = {{"OVERHEAD_of", "PROFILING", ACTIVITY_RUNTIME},
                   {"SYSTEM", "SYSTEM", ACTIVITY_RUNTIME},
                   {"GC", "GC", ACTIVITY_GC},
                   {"IDLE", "IDLE", ACTIVITY_WAITING},
                   {"parse", "Main", ACTIVITY_HASKELL}};
    for (size_t i = 0; i < G_N_ELEMENTS(centres); i++) {
        g_auto(EventWriter) events;
        event_writer_init(&events);
        event_writer_begin_log(&events, &(ProfileInfo){0});
        append_big_endian(events.payload, 1, 4);
        append_terminated(events.payload, centres[i].label);
        append_terminated(events.payload, centres[i].module);
        append_bytes(events.payload, "<built-in>\0", sizeof "<built-in>\0");
        event_writer_emit(&events, EVENT_COST_CENTRE, 0);
        append_bytes(events.payload, (const uint8_t[17]){[12] = 1, [16] = 1}, 17); // one frame
        event_writer_emit(&events, EVENT_COST_CENTRE_SAMPLE, 1);
        event_writer_end_log(&events);
        g_autoptr(Recording) recording =
            recording_open(temporary_file(bytes_of_array(events.output)), NULL);
        Activity activity = ACTIVITY_COUNT;
        recording_replay(recording, 0, &(Sink){&activity, note_activity});
        CU_ASSERT_EQUAL(activity, centres[i].activity);
    }
}
