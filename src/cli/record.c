#include "cli/commands.h"
#include "cli/live.h"
#include "cli/progress.h"
#include "cli/record_path.h"
#include "cli/result.h"

#include "base/log.h"
#include "base/output.h"
#include "eventlog/held_markers.h"
#include "eventlog/recording_file.h"
#include "profile/amounts.h"
#include "profile/name_shares.h"

#define FLUSH_INTERVAL_MS 500

typedef struct {
    LiveSettings live;
    const char *output;
    const char *program_log;
} Settings;

typedef struct {
    Live *live;
    Collector *collector;
    Output *output;
    RecordingFile *file;
    GHashTable *names;
    int status; // the command's, or -1 until it has been waited for
    bool has_samples;
    Recording *held; // NULL unless the program's own log is to be added
} Recorder;

static const Option options[] = {
    {"output", 'o', "FILE", parse_string, offsetof(Settings, output),
     "write here (" DEFAULT_RECORDING "); FILE.html and the like export too"},
    {"eventlog", 0, "FILE", parse_string, offsetof(Settings, program_log),
     "at the end, add markers and labels from the program's own log"},
    {0},
};

static Sink file_sink(const Recorder *recorder) {
    return recording_writer_sink(recorder->file->writer);
}

static void on_sample(void *context, const Sample *sample) {
    Recorder *recorder = context;
    recorder->has_samples = true;
    if (sample->event == 0)
        name_tally_add(recorder->names, sample);
    file_sink(recorder).sample(recorder->file->writer, sample);
}

static void on_marker(void *context, const Marker *marker) {
    Recorder *recorder = context;
    if (recorder->held)
        held_markers_add(recorder->held, marker);
    else
        file_sink(recorder).marker(recorder->file->writer, marker);
}

static void on_figures(void *context, const RuntimeFigures *figures) {
    const Recorder *recorder = context;
    if (recorder->held)
        held_markers_note_process(recorder->held, figures->process);
    file_sink(recorder).figures(recorder->file->writer, figures);
}

static void on_renamed(void *context, const Location *location) {
    const Recorder *recorder = context;
    name_tally_rename(recorder->names, location);
    file_sink(recorder).renamed(recorder->file->writer, location);
}

static void on_metrics(void *context, const MetricSet *metrics) {
    const Recorder *recorder = context;
    if (!recorder->held || !held_markers_add_gap(recorder->held, metrics))
        file_sink(recorder).metrics(recorder->file->writer, metrics);
}

// A recording takes its name while it is still being written, so that one that is killed is kept.
// But it takes an earlier file's place only once it has samples, for the run may yet fail to start.
static bool commit_if_due(const Recorder *recorder, GError **error) {
    return (output_displaces(recorder->output) && !recorder->has_samples) ||
           output_commit(recorder->output, error);
}

static gboolean flush(void *context) {
    Recorder *recorder = context;
    Losses lost = collector_losses(recorder->collector);
    if (!recording_file_flush(recorder->file, collector_time(recorder->collector), &lost, NULL) ||
        !commit_if_due(recorder, NULL))
        live_quit(recorder->live);
    g_autofree char *progress = progress_describe(recorder->collector);
    log_status("recording: %s, %s; Ctrl-C stops", progress, spell_bytes(recorder->file->size).text);
    return G_SOURCE_CONTINUE;
}

static bool is_finding_names(void *collector) {
    const char *file = collector_update_names(collector);
    if (file)
        log_status("finding names for %s; Ctrl-C skips this", file);
    return file;
}

// The recording is worth keeping without them.
static void add_program_log(const Recorder *recorder, const char *path) {
    g_autoptr(GError) error = NULL;
    recorder->held->info = profile_info_copy(collector_info(recorder->collector));
    recorder->held->duration = collector_time(recorder->collector);
    if (!recording_adopt(recorder->held, path, &error))
        log_notice("no markers or labels were added: %s", error->message);
    held_markers_write(recorder->held, recorder->file);
}

static void print_summary(const Recorder *recorder, const Settings *settings,
                          const char *exported) {
    const char *path = recorder->file->path;
    progress_summarise(recorder->collector);
    collector_tell_of_gaps(recorder->collector);
    NameShares shares = name_tally_shares(recorder->names);
    g_autofree char *named = name_shares_describe(&shares);
    if (named)
        log_notice("Haskell code: %s", named);
    if (settings->live.collector.command && !collector_saw_haskell(recorder->collector))
        log_notice("no Haskell code was seen to run; check that %s is, or starts, a GHC program "
                   "that runs for longer than a moment",
                   settings->live.collector.command[0]);
    if (strcmp(path, "-") == 0)
        return;
    g_autofree char *quoted =
        path[strcspn(path, " '\"$`\\*?;&|<>()#~!")] ? g_shell_quote(path) : g_strdup(path);
    bool is_default = strcmp(path, DEFAULT_RECORDING) == 0;
    log_notice("wrote %s (%s)%s%s; next: ghc-spy report%s%s", path,
               spell_bytes(recorder->file->size).text, exported ? " and " : "", or_empty(exported),
               is_default ? "" : " ", is_default ? "" : quoted);
}

static bool record(Recorder *recorder, const Settings *settings, GError **error) {
    if (!recording_file_flush(recorder->file, 0, &(Losses){0}, error) ||
        !commit_if_due(recorder, error))
        return false;
    guint timer = g_timeout_add(FLUSH_INTERVAL_MS, flush, recorder);
    bool has_run = live_run(
        recorder->live, (Sink){recorder, on_sample, on_marker, on_figures, on_renamed, on_metrics},
        false, error);
    g_source_remove(timer);
    flush(recorder);
    if (!recorder->file->failure &&
        !live_wait_while(recorder->live, is_finding_names, recorder->collector))
        log_notice("skipped the search for names; 'ghc-spy report --symbols PATH' can do it later");
    if (has_run && settings->program_log) {
        // A program writes most of its log as it exits.
        recorder->status = live_exit_status(recorder->live);
        add_program_log(recorder, settings->program_log);
    }
    Losses lost = collector_losses(recorder->collector);
    return recording_file_finish(recorder->file, collector_time(recorder->collector), &lost,
                                 has_run ? error : NULL) &&
           has_run && output_commit(recorder->output, error);
}

// Opening a FIFO waits for its reader, so this comes before signals are caught.
static Output *open_output(const char *path, const Settings *settings, char *const *command,
                           GError **error) {
    g_autofree char *program = command[0] ? g_find_program_in_path(command[0]) : NULL;
    output_protect_path(program);
    output_protect_path(settings->program_log);
    result_protect_symbols(&settings->live.collector.symbols);
    return output_create(path, OUTPUT_KEEP_OLD, error);
}

static int run(void *pointer, char **operands, GError **error) {
    Settings *settings = pointer;
    const char *wanted = settings->output ? settings->output : DEFAULT_RECORDING;
    const Format *format = format_of_path(wanted);
    format = format && format->write != export_eventlog ? format : NULL;
    g_autofree char *path =
        record_path_choose(wanted, format, settings->program_log, operands, error);
    g_autoptr(Output) output = path ? open_output(path, settings, operands, error) : NULL;
    if (!output)
        return 0;
    g_autoptr(Live) live = live_prepare(
        &settings->live, operands,
        strcmp(path, "-") == 0 ? COMMAND_WRITES_TO_STDERR : COMMAND_SHARES_STREAMS, error);
    int fd = live ? output_descriptor(output, error) : -1;
    if (fd < 0)
        return 0;
    g_autoptr(RecordingFile) file = recording_file_create(
        fd, path, collector_info(live_collector(live)), (RecordingStyle){WIRE_0_5});
    g_autoptr(GHashTable) names = name_tally_create();
    Recorder recorder = {live, live_collector(live), output, file, names, -1};
    g_autoptr(Recording) held = settings->program_log ? held_markers_create() : NULL;
    recorder.held = held;
    g_auto(Source) source = {0};
    if (!record(&recorder, settings, error) ||
        (format && !(reading_open(&(ReadingSettings){0}, path, &source, error) &&
                     result_export(&source, format, &(ExportOptions){0}, wanted, error))))
        return 0;
    // The reader of a pipe must see its end before we wait for the command.
    fd_close(&file->fd);
    g_clear_pointer(&output, output_destroy);
    print_summary(&recorder, settings, format ? wanted : NULL);
    return recorder.status >= 0 ? recorder.status : live_exit_status(live);
}

const Command record_command = {
    "record",
    "Sample a program into an eventlog",
    "TARGET",
    "ghc-spy record -- ./server --port 8080\nghc-spy record -p 1234 -d 30s -o "
    "profile.html\nghc-spy record -p 1234 -e cpu,alloc",
    0,
    RUNS_COMMAND,
    {{"Options", options}, LIVE_GROUPS(Settings, live)},
    sizeof(Settings),
    run,
};
