// Writes recordings that would take too long to record, or whose every figure must be known.
//
//   made-up-recording shop FILE [slower]   10 s of a server with 500 threads, with spans and a leak
//   made-up-recording pair FILE [later]    10 s of two processes, with waits and a peak in the heap
//   made-up-recording long FILE SAMPLES    48 hours, with countless stacks and threads
//   made-up-recording deep FILE            688 samples of 20,000 frames that never repeat
#include "base/clock.h"
#include "eventlog/recording_file.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>

#define HOSTILE "</script><img src=x onerror=document.title=1>\xe2\x80\xae"
#define LONG_FUNCTIONS 5000

enum { CPU, ALLOC, WALL = ALLOC, HEAP, IO }; // the pair has wall in place of alloc

typedef struct {
    Sink sink;
    RecordingFile *file;
    SampledProcess process;
    CodeFile code;
    GHashTable *locations; // by description
    GPtrArray *stack;
    GRand *lots;
} Maker;

// "Module.name:line" is Haskell, "stg_..." and "evacuate" the runtime, and "[...]" no code.
static Location *location_of(Maker *maker, const char *description) {
    Location *location = g_hash_table_lookup(maker->locations, description);
    if (location)
        return location;
    g_auto(GStrv) parts = g_strsplit(description, ":", description[0] == '[' ? 1 : 2);
    location = location_create_pseudo(g_hash_table_size(maker->locations) + 1, parts[0]);
    g_hash_table_insert(maker->locations, g_strdup(description), location);
    if (description[0] == '[')
        return location;
    Frame *frame = location->frames;
    const char *dot = g_ascii_isupper(description[0]) ? strrchr(parts[0], '.') : NULL;
    location->file = &maker->code;
    location->offset = location->procedure = (uint64_t)location->id * 16;
    location->is_stg = dot || g_str_has_prefix(description, "stg_");
    frame->kind = dot ? FRAME_HASKELL : FRAME_RUNTIME;
    text_replace(&frame->module, dot ? text_from_bytes(parts[0], (size_t)(dot - parts[0])) : NULL);
    text_replace(&frame->package,
                 text_new(!dot                                     ? "rts"
                          : g_str_has_prefix(description, "Data.") ? "containers"
                                                                   : "storefront"));
    frame->line = parts[1] ? (uint32_t)g_ascii_strtoull(parts[1], NULL, 10) : 0;
    frame->source =
        parts[1] ? text_format("src/a/long/way/down/the/tree/%s.hs", frame->module) : NULL;
    return location;
}

static void push(Maker *maker, const char *frames) {
    g_auto(GStrv) descriptions = g_strsplit(frames, ";", -1);
    for (char **at = descriptions; *at; at++)
        g_ptr_array_add(maker->stack, location_of(maker, *at));
}

static void emit(Maker *maker, Sample sample) {
    sample.process = sample.process ? sample.process : &maker->process;
    sample.stack = (const Location *const *)maker->stack->pdata;
    sample.depth = maker->stack->len;
    // Without the standard stack beside it, which only other tools read.
    recording_writer_add(maker->file->writer, &sample);
    g_ptr_array_set_size(maker->stack, 0);
}

static void mark(Maker *maker, uint64_t time, const char *text, uint64_t thread) {
    g_auto(Text) kept = text_new(text);
    maker->sink.marker(maker->sink.context,
                       &(Marker){time, kept, thread != 0, &maker->process, thread});
}

static void add_figures(Maker *maker, uint64_t time) {
    uint64_t step = time / (100 * MILLISECOND);
    RuntimeFigures figures = {time, &maker->process, .generation_count = 2,
                              .collections = {step * 9, step / 7}};
    figures.values[FIGURE_ALLOCATED_BYTES] = step * 30000000;
    figures.values[FIGURE_HEAP_BYTES] = figures.values[FIGURE_PEAK_HEAP_BYTES] =
        90000000 + step * 100;
    figures.values[FIGURE_PEAK_LIVE_BYTES] = 20000000;
    figures.values[FIGURE_LIVE_BYTES] = 40000000; // as after a minor collection
    maker->sink.figures(maker->sink.context, &figures);
}

// The cache holds 10 MB more at each second.
static void add_census(Maker *maker, uint64_t second) {
    const struct {
        const char *root, *band;
        uint64_t bytes;
    } paths[] = {{"[cache]", "Data.Map.Bin", second * 10000000},
                 {"[stable pointers]", "[" HOSTILE, 5000000}};
    uint64_t time = second * SECOND;
    g_auto(MetricSet) summary = metric_set_make("heap", &maker->process, time);
    g_auto(MetricSet) bands = metric_set_make("heap.bands", &maker->process, time);
    metric_set_add(&summary, "live_bytes", paths[0].bytes + paths[1].bytes, NULL);
    metric_set_add(&summary, "may_be_short", second == 2,
                   second == 2 ? "a block was unreadable" : NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
        metric_set_add(&bands, paths[i].band, paths[i].bytes, NULL);
    maker->sink.metrics(maker->sink.context, &summary);
    maker->sink.metrics(maker->sink.context, &bands);
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        push(maker, paths[i].root);
        push(maker, paths[i].band);
        emit(maker, (Sample){time, paths[i].bytes, .event = HEAP});
    }
}

static void push_shop_stack(Maker *maker, uint64_t tick) {
    static const char *const stacks[] = {
        "[GC];evacuate",
        "[GC];scavenge;evacuate",
        "Main.serve;Pricing.quote:2;Data.Map.lookup",
        "Main.serve;Pricing.quote:2;Data.Map.lookup;stg_ap_p_fast",
        "Main.serve;Pricing.quote:3",
        "Main.serve;Cart.total:1234;Data.Map.lookup",
        "Main.serve;Cart.total:1234;Cart.||;Cart.total:1240",
        "Main.serve;Cart.aFunctionWhoseNameGoesOnForLongerThanMostNamesDo;Cart.<img src=x>",
    };
    if (tick % 10 < G_N_ELEMENTS(stacks)) {
        push(maker, stacks[tick % 10]);
        return;
    }
    if (tick % 10 == 8) {
        push(maker, tick < 3000 ? "Main.load" : "Main.serve;Main.reply");
        return;
    }
    // A tower that is taller than the window, and many callers that are each too light to draw.
    for (int floor = 0; floor < 80; floor++) {
        g_autofree char *name = g_strdup_printf("Tower.floor%d", floor);
        push(maker, name);
    }
    g_autofree char *rare = g_strdup_printf("Tower.room%d;Tower.attic", (int)tick);
    push(maker, rare);
}

static void make_shop(Maker *maker, bool is_slower) {
    for (uint64_t tick = 0; tick < 10000; tick++) {
        uint64_t time = tick * MILLISECOND, thread = tick / 20 + 1;
        g_auto(Text) label = thread % 100 == 7 ? text_new("reaper")
                             : thread == 9     ? text_new(HOSTILE)
                                               : NULL;
        Sample sample = {time,
                         MILLISECOND,
                         .capability = tick % 2,
                         .haskell_thread = thread,
                         .label = label,
                         .activity = tick % 10 < 2 ? ACTIVITY_GC : ACTIVITY_HASKELL};
        if (tick % 20 == 0 || tick % 20 == (thread % 5 ? 9 : 19)) {
            g_autofree char *text = g_strdup_printf("%s %s", tick % 20 ? "STOP" : "START",
                                                    thread % 5 ? "/cart" : "/quote" HOSTILE);
            mark(maker, time + (tick % 20 ? MILLISECOND / 2 : 0), text, thread);
        }
        if (tick == 3000 || tick == 7000)
            mark(maker, time, tick == 3000 ? "serving" : HOSTILE, 0);
        if (tick % 100 == 0) {
            add_figures(maker, time);
            recording_writer_pause(maker->file->writer,
                                   &(GcPause){time, time + 2 * MILLISECOND, &maker->process, 1});
        }
        if (tick % 1000 == 0 && tick > 0)
            add_census(maker, tick / 1000);
        push_shop_stack(maker, tick);
        sample.weight *= is_slower && tick % 10 == 4 ? 3 : 1;
        emit(maker, sample);
        if (tick % 10 == 2) {
            push(maker, "Main.serve;Pricing.quote:3");
            sample.event = ALLOC;
            sample.weight = 3000000;
            emit(maker, sample);
        }
    }
}

static void add_band(Maker *maker, MetricSet *bands, const char *path, const char *name,
                     uint64_t megabytes) {
    metric_set_add(bands, name, megabytes * 1000000, location_of(maker, name)->frames->package);
    push(maker, path);
    emit(maker, (Sample){bands->time, megabytes * 1000000, bands->process, .event = HEAP});
}

// Twelve bands stay for the whole run. Five larger ones are there only at 6 s, and one is too small
// to have a path. At 8 s, one that was never among the ten largest is all that there is.
static void add_pair_census(Maker *maker, uint64_t second) {
    g_auto(MetricSet) bands = metric_set_make("heap.bands", &maker->process, second * SECOND);
    for (int i = 0; second != 8 && i < (second == 6 ? 17 : 12); i++) {
        g_autofree char *name = g_strdup_printf("%s.T%d", i < 12 ? "Steady" : "Data.Peak", i);
        g_autofree char *path = g_strconcat(i < 12 ? "[cache];" : "[cache];Steady.T0;", name, NULL);
        add_band(maker, &bands, path, name, i < 12 ? 10 : 60);
    }
    add_band(maker, &bands, "[cache];Small.Rest", "Small.Rest", 4);
    add_band(maker, &bands, "[cache];[other]", "Small.Scattered", 1);
    maker->sink.metrics(maker->sink.context, &bands);
}

// It holds 50 MB until it is killed at 3.5 s.
static void add_helper(Maker *maker, const SampledProcess *helper, uint64_t time) {
    if (time > 3500 * MILLISECOND || time % (500 * MILLISECOND) != 0)
        return;
    RuntimeFigures figures = {time, helper, .values[FIGURE_HEAP_BYTES] = 60000000};
    maker->sink.figures(maker->sink.context, &figures);
    bool is_last = time == 3500 * MILLISECOND;
    g_auto(MetricSet) set = metric_set_make(is_last ? TOPIC_EXIT : "heap.bands", helper, time);
    if (is_last) {
        metric_set_add(&set, METRIC_KILLED, 1, NULL);
        metric_set_add(&set, METRIC_SIGNAL, SIGTERM, NULL);
    } else if (time % SECOND != 0) {
        add_band(maker, &set, "[cache];Helper.Table", "Helper.Table", 50);
    }
    if (set.rows->len > 0)
        maker->sink.metrics(maker->sink.context, &set);
}

// Each tenth of a second, thread 3 runs for 10 ms in a span. Twice it then waits for 40 ms more.
static void add_job(Maker *maker, uint64_t tick) {
    uint64_t time = tick * 10 * MILLISECOND, step = tick % 10;
    uint64_t steps = tick / 10 == 20 || tick / 10 == 70 ? 5 : 1;
    if (step == 0 || step == steps)
        mark(maker, time + MICROSECOND, step ? "STOP job" : "START job", 3);
    for (uint32_t event = step ? WALL : CPU; step < steps && event <= WALL; event++) {
        push(maker, step == 0  ? "Main.job"
                    : step < 4 ? "Main.job;[waiting: delay]"
                               : "Main.job;[waiting: MVar]");
        emit(maker, (Sample){time + 9 * MILLISECOND, 10 * MILLISECOND, .capability = 2,
                             .haskell_thread = 3, .event = event,
                             .activity = step ? ACTIVITY_WAITING : ACTIVITY_HASKELL});
    }
}

// Thread 1 has capability 0 to itself. On capability 1, thread 2 runs for 5 s and then thread 10.
// In the later version Work.render has gone, and Work.parse differs by less than the noise.
static void add_work(Maker *maker, uint64_t tick, bool is_later) {
    Sample sample = {tick * 10 * MILLISECOND, 10 * MILLISECOND, .haskell_thread = 1};
    push(maker, tick < (is_later ? 510 : 500) ? "Main.run;Work.parse"
                : is_later                    ? "Main.run;Work.draw"
                                              : "Main.run;Work.render");
    emit(maker, sample);
    g_autofree char *step = g_strdup_printf("Main.run;Steps.step%d", (int)tick / 25);
    push(maker, step);
    sample.capability = 1;
    sample.haskell_thread = tick < 500 ? 2 : 10;
    emit(maker, sample);
}

static void make_pair(Maker *maker, bool is_later) {
    static SampledProcess helper;
    helper =
        (SampledProcess){2, 4243, text_new("helper"), text_new("helper"), maker->process.runtime};
    for (uint64_t tick = 0; tick < 1000; tick++) {
        uint64_t time = tick * 10 * MILLISECOND;
        add_work(maker, tick, is_later);
        add_job(maker, tick);
        add_helper(maker, &helper, time);
        if (tick % 50 == 49) {
            push(maker, "Main.query;[waiting: 10.0.0.5:5432]");
            emit(maker,
                 (Sample){time, 25 * MILLISECOND, .haskell_thread = 4, .activity = ACTIVITY_WAITING,
                          .event = IO, .count = 1, .timing = {25 * MILLISECOND}});
        }
        if (tick % 10 == 0)
            add_figures(maker, time);
        if (tick % 10 == 6)
            recording_writer_pause(
                maker->file->writer,
                &(GcPause){time, time + (tick == 646 ? 30 : 1) * MILLISECOND, &maker->process, 1});
        if (tick % 100 == 0 && tick > 0)
            add_pair_census(maker, tick / 100);
    }
}

static GPtrArray *make_functions(Maker *maker, int count) {
    GPtrArray *functions = g_ptr_array_new();
    for (int i = 0; i < count; i++) {
        g_autofree char *name = g_strdup_printf("Service.Part%d.function%d:%d", i / 50, i, i + 1);
        g_ptr_array_add(functions, location_of(maker, name));
    }
    return functions;
}

// Each function calls one of four others, mostly the first. Main.night runs only from hour 40
// to 41.
static void make_long(Maker *maker, uint64_t count, uint64_t duration) {
    g_autoptr(GPtrArray) functions = make_functions(maker, LONG_FUNCTIONS);
    Location *roots[] = {location_of(maker, "Main.day"), location_of(maker, "Main.night")};
    uint64_t next_figures = 0;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t time = duration / count * i;
        if (time >= next_figures) {
            add_figures(maker, time);
            next_figures = time + duration / count * 10;
        }
        g_ptr_array_add(maker->stack, roots[time * 48 / duration == 40]);
        for (uint32_t depth = 0, at = 0; depth < 16; depth++) {
            uint32_t lot = g_rand_int(maker->lots) % 16;
            at = (at * 5 + 1 + (lot < 4 ? lot : 0)) % LONG_FUNCTIONS;
            g_ptr_array_add(maker->stack, functions->pdata[at]);
        }
        emit(maker, (Sample){time, 10101010, .capability = i % 4, .haskell_thread = i / 50 + 1});
        if (i % 1000 == 0)
            recording_file_write(maker->file, NULL);
    }
}

static void make_deep(Maker *maker) {
    g_autoptr(GPtrArray) functions = make_functions(maker, 40);
    for (uint64_t i = 0; i < 688; i++) {
        for (int depth = 0; depth < 20000; depth++)
            g_ptr_array_add(maker->stack,
                            functions->pdata[g_rand_int(maker->lots) % functions->len]);
        emit(maker, (Sample){i * 10 * MILLISECOND, MILLISECOND, .haskell_thread = 1});
    }
}

int main(int count, char **words) {
    if (count < 3)
        g_error("usage: made-up-recording shop|pair|long|deep FILE [ARGUMENT]");
    bool is_shop = strcmp(words[1], "shop") == 0, is_long = strcmp(words[1], "long") == 0;
    bool is_pair = strcmp(words[1], "pair") == 0;
    uint64_t period = (is_pair ? 10 : 1) * MILLISECOND;
    uint64_t duration = (is_long ? 48 * 3600 : 10) * SECOND;
    ProfileInfo info = {1700000000 * SECOND,
                        text_new("bpf"),
                        text_new("shop --port 80 " HOSTILE),
                        is_pair   ? 4
                        : is_shop ? 3
                                  : 1,
                        {{text_new("cpu"), UNIT_NANOSECONDS, period, period},
                         is_pair ? (EventInfo){text_new("wall"), UNIT_NANOSECONDS, period, period}
                                 : (EventInfo){text_new("alloc"), UNIT_BYTES},
                         {text_new("heap"), UNIT_BYTES},
                         {text_new("io"), UNIT_NANOSECONDS}}};
    g_autoptr(RecordingFile) file = recording_file_create(
        open(words[2], O_WRONLY | O_CREAT | O_TRUNC, 0644), words[2], &info, (RecordingStyle){0});
    Maker maker = {recording_writer_sink(file->writer),
                   file,
                   {1, 4242, text_new("shop"), text_new("shop"), text_new("GHC-9.6.6 rts_thr")},
                   {1, text_new("shop"), text_new("/nowhere/shop"), text_new("abcd")},
                   g_hash_table_new(g_str_hash, g_str_equal),
                   g_ptr_array_new(),
                   g_rand_new_with_seed(1)};
    if (is_shop)
        make_shop(&maker, count > 3);
    else if (is_pair)
        make_pair(&maker, count > 3);
    else if (is_long)
        make_long(&maker, g_ascii_strtoull(words[3], NULL, 10), duration);
    else
        make_deep(&maker);
    return !recording_file_finish(file, duration, &(Losses){{is_shop ? 100 : 0}}, NULL);
}
