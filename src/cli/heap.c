#include "cli/commands.h"
#include "cli/reading.h"
#include "cli/record_path.h"
#include "cli/result.h"

#include "base/log.h"
#include "base/output.h"
#include "eventlog/recording_file.h"
#include "view/heap/heap_view.h"

typedef struct {
    uint64_t pid;
    const char *core;
    const char *output;
    bool json;
    SnapshotOptions snapshot;
    HeapViewOptions view;
    SymbolSources symbols;
} Settings;

#define FIELD(name) offsetof(Settings, name)

static const Option options[] = {
    {"pid", 'p', "PID", parse_count, FIELD(pid), "the running program", 1, INT32_MAX},
    {"core", 0, "FILE", parse_string, FIELD(core), "a core dump of one"},
    {"paths", 0, "dominators|shortest|none", parse_choice, FIELD(snapshot.paths),
     "what alone holds each object, the nearest way to it, or neither"},
    {"by", 0, "name|closure|module|package|type|source", parse_choice, FIELD(view.key),
     "what each row of the census is"},
    {"limit", 'n', "ROWS", parse_count, FIELD(view.limit), "lines in each table", 1, 1e6},
    {"json", 0, NULL, parse_flag, FIELD(json), "print JSON"},
    {"output", 'o', "FILE", parse_string, FIELD(output),
     "also keep it as a recording; FILE.html and the like export too"},
    {"full-stop", 0, NULL, parse_flag, FIELD(snapshot.wants_full_stop),
     "copy the whole heap while the program is stopped"},
    {"max-pause", 0, "TIME", parse_time, FIELD(snapshot.max_pause),
     "give up if the program would be stopped for longer (1s)", 1e6},
    {0},
};

// Where -o puts the snapshot: in a recording, and from that in any other format.
typedef struct {
    const Format *format;
    char *path;
    Output *output;
} KeptSnapshot;

static void kept_snapshot_clear(KeptSnapshot *kept) {
    g_free(kept->path);
    output_destroy(kept->output);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(KeptSnapshot, kept_snapshot_clear)

// This comes first, so that a program is not paused for a file that cannot be written.
static bool kept_snapshot_open(KeptSnapshot *kept, const Settings *settings, GError **error) {
    if (!settings->output)
        return true;
    if (settings->json && strcmp(settings->output, "-") == 0)
        return fail_as(error, ERROR_USAGE,
                       "--json and '-o -' both write to standard output; name a file with -o");
    const Format *format = format_of_path(settings->output);
    kept->format = format && format->write != export_eventlog ? format : NULL;
    kept->path = record_path_choose(settings->output, kept->format, NULL, (char *[]){NULL}, error);
    output_protect_path(settings->core);
    result_protect_symbols(&settings->symbols);
    kept->output = kept->path ? output_create(kept->path, OUTPUT_KEEP_OLD, error) : NULL;
    return kept->output;
}

static bool write_recording(const KeptSnapshot *kept, const HeapCensus *census, const char *target,
                            GError **error) {
    int fd = output_descriptor(kept->output, error);
    if (fd < 0)
        return false;
    const uint64_t time = MILLISECOND; // readers of heap profiles pass over a census at time 0
    uint64_t age = clock_now() - census->snapshot->time + time;
    ProfileInfo info = {clock_read(CLOCK_REALTIME) - age,
                        text_new("snapshot"),
                        text_new(target),
                        1,
                        {{text_new(HEAP_EVENT), UNIT_BYTES}}};
    g_autoptr(RecordingFile) file =
        recording_file_create(fd, kept->path, &info, (RecordingStyle){WIRE_0_5});
    Sink sink = recording_writer_sink(file->writer);
    heap_census_send(census, &sink, 0, time);
    bool is_written = recording_file_finish(file, 2 * time, &(Losses){0}, error);
    profile_info_clear(&info);
    return is_written && output_commit(kept->output, error);
}

static void keep(const KeptSnapshot *kept, const Settings *settings, const HeapCensus *census,
                 const HeapTarget *target, GError **error) {
    g_auto(Source) source = {0};
    if (!write_recording(kept, census, target->source->name, error) ||
        (kept->format &&
         !(reading_open(&(ReadingSettings){0}, kept->path, &source, error) &&
           result_export(&source, kept->format, &(ExportOptions){0}, settings->output, error))))
        return;
    if (kept->format)
        log_notice("wrote %s, and as %s %s", kept->path, kept->format->name, settings->output);
    else if (strcmp(kept->path, "-") != 0)
        log_notice("wrote %s", kept->path);
}

static void present(const Settings *settings, const KeptSnapshot *kept, Symbolizer *symbolizer,
                    const HeapTarget *target, const HeapSnapshot *snapshot, GError **error) {
    const ProcessSource *source = target->source;
    log_status("finding names");
    g_autoptr(HeapLabels) labels =
        heap_labels_create(symbolizer, source->map, snapshot->live.kinds);
    heap_labels_finish(labels);
    g_autoptr(GArray) groups = retainers_fold(&snapshot->live, labels);
    Retainer *retainers = retainers_name(groups, labels);
    log_clear_status();
    SampledProcess process = {
        1,
        (uint32_t)source->process->pid,
        text_new(source->process->name),
        text_new(source->process->command),
        runtime_identifier(runtime_lookup(symbolizer_images(symbolizer), source->map).image),
        text_new(source->process->container)};
    HeapCensus census = {snapshot, labels, &process, retainers};
    if (!retainers && snapshot->paths != PATHS_NONE)
        log_notice("there was no room to find who holds the heap; give ghc-spy more memory, or try "
                   "'--paths shortest', which needs less");
    if (settings->json)
        heap_print_json(&census);
    else if (g_strcmp0(settings->output, "-") != 0)
        heap_print_text(&census, &settings->view);
    if (kept->output && fflush(stdout) == 0)
        keep(kept, settings, &census, target, error);
    retainer_destroy(retainers);
    sampled_process_clear(&process);
}

static int run(void *pointer, char **operands, GError **error) {
    Settings *settings = pointer;
    if (operands[0])
        return fail_as(error, ERROR_USAGE, "'%s' is one argument too many; did you mean '%s %s'?",
                       operands[0], g_ascii_isdigit(operands[0][0]) ? "-p" : "--core", operands[0]);
    if (!settings->pid == !settings->core)
        return fail_as(error, ERROR_USAGE,
                       "heap needs one program; give either -p PID or --core FILE");
    g_auto(KeptSnapshot) kept = {0};
    if (!symbol_sources_check(&settings->symbols, error) ||
        !kept_snapshot_open(&kept, settings, error))
        return 0;
    g_autoptr(Symbolizer) symbolizer = symbolizer_create(&settings->symbols);
    ImageCache *images = symbolizer_images(symbolizer);
    ProcessSource *source =
        runtime_open_source(images, (pid_t)settings->pid, settings->core, error);
    g_autoptr(HeapTarget) target = source ? heap_target_create(images, source) : NULL;
    if (!target)
        return 0;
    log_status("reading the heap");
    g_autoptr(HeapSnapshot) snapshot = heap_snapshot_take(target, &settings->snapshot, error);
    if (snapshot)
        present(settings, &kept, symbolizer, target, snapshot, error);
    return 0;
}

const Command heap_command = {
    "heap",
    "Show what fills the heap, and who holds it",
    "-p PID",
    "ghc-spy heap -p 1234\nghc-spy heap -p 1234 --paths shortest -o heap.html\nghc-spy heap --core "
    "core.1234 --json",
    0,
    1, // only to be refused with a hint
    {{"Options", options}, {"Names", symbol_options, FIELD(symbols)}},
    sizeof(Settings),
    run,
};
