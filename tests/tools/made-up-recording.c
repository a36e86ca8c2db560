// Writes recordings that would take too long to record, or whose every figure must be known.
//
//   made-up-recording shop FILE [slower]   10 s of a server with 500 threads, with spans and a leak
//   made-up-recording long FILE SAMPLES    48 hours, with countless stacks and threads
//   made-up-recording deep FILE            688 samples of 20,000 frames that never repeat
#include "base/clock.h"
#include "eventlog/recording_file.h"

#include <fcntl.h>
#include <stdio.h>

#define HOSTILE "</script><img src=x onerror=document.title=1>\xe2\x80\xae"
#define LONG_FUNCTIONS 5000

enum { CPU, ALLOC, HEAP };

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
    g_auto(GStrv) parts = g_strsplit(description, ":", 2);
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
    sample.process = &maker->process;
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
        g_error("usage: made-up-recording shop|long|deep FILE [ARGUMENT]");
    bool is_shop = strcmp(words[1], "shop") == 0, is_long = strcmp(words[1], "long") == 0;
    uint64_t duration = (is_long ? 48 * 3600 : 10) * SECOND;
    ProfileInfo info = {1700000000 * SECOND,
                        text_new("bpf"),
                        text_new("shop --port 80 " HOSTILE),
                        is_shop ? 3 : 1,
                        {{text_new("cpu"), UNIT_NANOSECONDS, MILLISECOND, MILLISECOND},
                         {text_new("alloc"), UNIT_BYTES},
                         {text_new("heap"), UNIT_BYTES}}};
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
    else if (is_long)
        make_long(&maker, g_ascii_strtoull(words[3], NULL, 10), duration);
    else
        make_deep(&maker);
    return !recording_file_finish(file, duration, &(Losses){{is_shop ? 100 : 0}}, NULL);
}
