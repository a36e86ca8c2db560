#include "cli/commands.h"
#include "cli/live.h"

#include "base/log.h"
#include "base/output.h"
#include "eventlog/recording_file.h"
#include "profile/amounts.h"

#define FLUSH_INTERVAL_MS 500

typedef struct {
    LiveSettings live;
    const char *output;
    const char *program_log;
} Settings;

typedef struct {
    Live *live;
    Collector *collector;
    RecordingFile *file;
    int status; // the command's, or -1 until it has been waited for
} Recorder;

static const Option options[] = {
    {"output", 'o', "FILE", parse_string, offsetof(Settings, output),
     "write here (" DEFAULT_RECORDING "); FILE.html and the like export too"},
    {"eventlog", 0, "FILE", parse_string, offsetof(Settings, program_log),
     "at the end, add markers and labels from the program's own log"},
    {0},
};

static gboolean flush(void *context) {
    Recorder *recorder = context;
    uint64_t time = collector_time(recorder->collector);
    SampleCounts counts = collector_counts(recorder->collector, 0);
    Losses lost = collector_losses(recorder->collector);
    if (!recording_file_flush(recorder->file, time, &lost, NULL))
        live_quit(recorder->live);
    log_status("recording: %s, %s samples, %s lost, %s; Ctrl-C stops", spell_time(time).text,
               spell_count(counts.kept).text, spell_count(counts.lost).text,
               spell_bytes(recorder->file->size).text);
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
    g_autoptr(Recording) program = recording_open(path, &error);
    Recording own = {.info = *collector_info(recorder->collector),
                     .duration = collector_time(recorder->collector)};
    int64_t shift;
    if (!program || !recording_clock_shift(program, &own, &shift, &error)) {
        log_notice("no markers or labels were added: %s", error->message);
        return;
    }
    Sink sink = recording_writer_sink(recorder->file->writer);
    for (guint i = 0; i < program->markers->len; i++) {
        Marker marker = g_array_index(program->markers, Marker, i);
        marker.time = time_shifted(marker.time, shift);
        marker.process = NULL; // it belongs to the other recording
        sink.marker(sink.context, &marker);
    }
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, program->labels);
    for (void *thread, *label; g_hash_table_iter_next(&iterator, &thread, &label);)
        recording_writer_label(recorder->file->writer, GPOINTER_TO_SIZE(thread), label);
}

static void print_summary(const Recorder *recorder, const Settings *settings,
                          const char *exported) {
    SampleCounts counts = collector_counts(recorder->collector, 0);
    const char *path = recorder->file->path;
    log_notice(
        "%s sample%s taken in %s: %s kept, %s lost; %s truncated, %s broken; %.0f%% named, %.0f%% "
        "more by module",
        spell_count(counts.kept + counts.lost).text, plural(counts.kept + counts.lost),
        spell_time(collector_time(recorder->collector)).text, spell_count(counts.kept).text,
        spell_count(counts.lost).text, spell_count(counts.by_status[STACK_TRUNCATED]).text,
        spell_count(counts.by_status[STACK_BROKEN]).text,
        percent_of(counts.by_leaf_quality[NAME_EXACT], counts.kept),
        percent_of(counts.by_leaf_quality[NAME_MODULE] + counts.by_leaf_quality[NAME_GUESSED],
                   counts.kept));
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
    if (!recording_file_flush(recorder->file, 0, &(Losses){0}, error))
        return false;
    guint timer = g_timeout_add(FLUSH_INTERVAL_MS, flush, recorder);
    bool has_run =
        live_run(recorder->live, recording_writer_sink(recorder->file->writer), false, error);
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
           has_run;
}

static bool is_same_path(const char *one, const char *other) {
    g_autofree char *first = g_canonicalize_filename(one, NULL);
    g_autofree char *second = g_canonicalize_filename(other, NULL);
    return strcmp(first, second) == 0;
}

// With +RTS -l, a program writes NAME.eventlog in the current directory.
static bool is_programs_usual_log(const char *path, char *const *command) {
    g_autofree char *name = g_path_get_basename(or_empty(command[0]));
    g_autofree char *log = g_strconcat(name, ".eventlog", NULL);
    return command[0] && is_same_path(path, log);
}

static bool asks_for_log(char *const *command) {
    bool is_for_runtime = false;
    for (; *command && !(is_for_runtime && g_str_has_prefix(*command, "-l")); command++)
        is_for_runtime |= strcmp(*command, "+RTS") == 0;
    return *command || strstr(or_empty(g_getenv("GHCRTS")), "-l");
}

static bool check_path(const char *path, const Settings *settings, char *const *command,
                       GError **error) {
    if (strcmp(path, "-") == 0 && isatty(STDOUT_FILENO))
        return fail_as(error, ERROR_USAGE,
                       "a recording is not text; name a file with -o, or pipe it");
    if ((settings->program_log && is_same_path(path, settings->program_log)) ||
        (is_programs_usual_log(path, command) && asks_for_log(command)))
        return fail_as(error, ERROR_USAGE,
                       "%s is the program's own log too; choose another path with -o", path);
    const char *suffix = strrchr(path, '.');
    if (suffix && !strchr(suffix, '/') && !format_of_path(path))
        log_notice("%s will be an eventlog, since %s is the suffix of no other format", path,
                   suffix);
    return true;
}

static char *recording_path_for(const char *output, const Format *format, char *const *command) {
    if (!format)
        return g_strdup(output);
    size_t stem = g_str_has_suffix(output, ".pb.gz") ? strlen(output) - strlen(".pb.gz")
                                                     : (size_t)(strrchr(output, '.') - output);
    g_autofree char *usual = g_strdup_printf("%.*s.eventlog", (int)stem, output);
    return is_programs_usual_log(usual, command)
               ? g_strdup_printf("%.*s.%s", (int)stem, output, DEFAULT_RECORDING)
               : g_steal_pointer(&usual);
}

static int run(void *pointer, char **operands, GError **error) {
    Settings *settings = pointer;
    const char *output = settings->output ? settings->output : DEFAULT_RECORDING;
    const Format *format = format_of_path(output);
    format = format && format->write != export_eventlog ? format : NULL;
    g_autofree char *path = recording_path_for(output, format, operands);
    bool is_piped = strcmp(path, "-") == 0;
    if (!check_path(path, settings, operands, error))
        return 0;
    g_autoptr(Live) live =
        live_prepare(&settings->live, operands,
                     is_piped ? COMMAND_WRITES_TO_STDERR : COMMAND_SHARES_STREAMS, error);
    int fd = live ? output_open(path, OUTPUT_KEEP_OLD, error) : -1;
    if (fd < 0)
        return 0;
    g_autoptr(RecordingFile) file =
        recording_file_create(fd, path, collector_info(live_collector(live)));
    Recorder recorder = {live, live_collector(live), file, -1};
    g_auto(Source) source = {0};
    if (!record(&recorder, settings, error) ||
        (format && !(reading_open(&(ReadingSettings){0}, path, &source, error) &&
                     export_to_path(&source, format, &(ExportOptions){0}, output, error))))
        return 0;
    fd_close(&file->fd);
    print_summary(&recorder, settings, format ? output : NULL);
    return recorder.status >= 0 ? recorder.status : live_exit_status(live);
}

const Command record_command = {
    "record",
    "Sample a program into an eventlog",
    "TARGET",
    "ghc-spy record -- ./server --port 8080\nghc-spy record -p 1234 -d 30s -o "
    "profile.html\nghc-spy record -p 1234 -e alloc",
    0,
    RUNS_COMMAND,
    {{"Options", options}, LIVE_GROUPS(Settings, live)},
    sizeof(Settings),
    run,
};
