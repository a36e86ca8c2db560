#include "cli/reading.h"

#include "analysis/selection_check.h"
#include "base/files.h"
#include "base/output.h"
#include "binary/debug_server.h"
#include "eventlog/joining.h"
#include "names/late_naming.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define FIELD(name) offsetof(ReadingSettings, name)

const Option selection_options[] = {
    {"event", 'e', "EVENT", parse_string, FIELD(event), "which of the recorded events (the first)"},
    {"from", 0, "TIME", parse_moment, FIELD(from), "start at 90s in, -5m from the end, or 14:05"},
    {"to", 0, "TIME", parse_moment, FIELD(to), "end there", 1},
    {"at", 0, "TIME", parse_moment, FIELD(at), "the heap census nearest to then (the last)"},
    {"start", 0, "PREFIX", parse_string, FIELD(selection.start_marker),
     "start at markers that begin like this"},
    {"end", 0, "PREFIX", parse_string, FIELD(selection.end_marker),
     "end at markers that begin like this"},
    {"thread", 0, "ID|LABEL", parse_strings, FIELD(selection.threads),
     "only this Haskell or OS thread; repeatable"},
    {"pid", 'p', "PID|NAME", parse_comma_list, FIELD(selection.processes), "only these processes"},
    {"focus", 0, "REGEX", parse_string, FIELD(selection.focus),
     "only stacks in such a function, module or package"},
    {"hide", 0, "REGEX", parse_string, FIELD(selection.hide),
     "charge matching frames to their callers"},
    {"only", 0, "PACKAGE[,PACKAGE]", parse_comma_list, FIELD(selection.only),
     "charge all to the nearest frame in these"},
    {"per-thread", 0, NULL, parse_enum_flag, FIELD(selection.grouping), "keep threads apart",
     GROUP_BY_THREAD},
    {"per-capability", 0, NULL, parse_enum_flag, FIELD(selection.grouping),
     "keep capabilities apart", GROUP_BY_CAPABILITY},
    {"per-process", 0, NULL, parse_enum_flag, FIELD(selection.grouping),
     "keep processes of the same name apart", GROUP_BY_PROCESS},
    {"no-aggregation", 0, NULL, parse_enum_flag, FIELD(selection.grouping),
     "one profile, with no groups", GROUP_NOTHING},
    {"raw", 0, NULL, parse_flag, FIELD(selection.raw),
     "keep recursion and the runtime's own frames"},
    {"eventlog", 0, "FILE", parse_string, FIELD(program_log),
     "add markers and labels from the program's own log"},
    {0},
};

const Option symbol_options[] = {
    {"symbols", 0, "PATH", parse_strings, offsetof(SymbolSources, paths),
     "a twin, debug file, library or directory; repeatable"},
    {"no-archive-search", 0, NULL, parse_flag, offsetof(SymbolSources, only_given),
     "use no installed libraries or cached names"},
    {0},
};

static bool adopt_program_log(Recording *recording, const char *path, GError **error) {
    g_autoptr(Recording) program = recording_open(path, error);
    return program && recording_adopt(recording, program, error);
}

// --at means nothing for any other event, so it implies -e heap.
static bool choose_event(const ReadingSettings *settings, Source *source, GError **error) {
    source->has_census_time = settings->at.kind;
    if (!source_choose_event(source,
                             settings->event     ? settings->event
                             : settings->at.kind ? "heap"
                                                 : NULL,
                             error))
        return false;
    if (settings->at.kind && !source_is_of(source, "heap"))
        return fail_as(error, ERROR_USAGE,
                       "--at picks a census of -e heap; for %s, use --from and --to",
                       settings->event);
    return moment_resolve(&settings->at, source->recording, &source->census_time, error);
}

static bool select_samples(const ReadingSettings *settings, Source *source, GError **error) {
    const Recording *recording = source->recording;
    Selection selection = settings->selection;
    if (!moment_resolve_range(&settings->from, &settings->to, recording, &selection.from,
                              &selection.to, error))
        return false;
    source->grouping = selection.grouping;
    source->selector = selector_create(&selection, recording->markers,
                                       recording_process_count(recording) > 1, error);
    return source->selector;
}

bool reading_open_unchecked(const ReadingSettings *settings, const char *path, Source *out,
                            GError **error) {
    path = path ? path : DEFAULT_RECORDING;
    Recording *recording = out->recording = g_file_test(path, G_FILE_TEST_IS_DIR)
                                                ? recording_open_joined(path, error)
                                                : recording_open(path, error);
    if (!recording)
        return false;
    if (!recording->decoder)
        return fail(error,
                    "%s holds no samples; make a recording with 'ghc-spy record', or list its "
                    "events with 'ghc-spy events'",
                    event_reader_name(recording->events));
    if (!choose_event(settings, out, error))
        return false;
    if (settings->program_log && !adopt_program_log(recording, settings->program_log, error))
        return false;
    if ((settings->symbols.paths || debug_server_is_configured()) &&
        !late_naming_apply(recording->files, recording->locations, &settings->symbols, error))
        return false;
    return select_samples(settings, out, error);
}

bool reading_open(const ReadingSettings *settings, const char *path, Source *out, GError **error) {
    if (!reading_open_unchecked(settings, path, out, error))
        return false;
    selection_check(out, 1);
    return true;
}

static bool copy_out(FILE *finished, const char *path, GError **error) {
    auto_fd fd = output_open(
        path, g_str_has_suffix(path, ".eventlog") ? OUTPUT_KEEP_OLD : OUTPUT_REPLACE, error);
    if (fd < 0)
        return false;
    rewind(finished);
    char block[64 * KIB];
    for (size_t size; (size = fread(block, 1, sizeof block, finished)) > 0;) {
        if (!write_all(fd, block, size))
            return output_failed(path, errno, error);
    }
    return true;
}

bool write_result(const char *path, bool is_binary,
                  bool (*write)(void *context, FILE *out, GError **error), void *context,
                  GError **error) {
    if (!path && is_binary && isatty(STDOUT_FILENO))
        return fail_as(error, ERROR_USAGE, "this format is not text; name a file with -o");
    if (!path || strcmp(path, "-") == 0)
        return write(context, stdout, error);
    FILE *draft = tmpfile();
    if (!draft) // as in a container that has no /tmp
        draft = fdopen(memfd_create("draft", MFD_CLOEXEC), "w+");
    if (!draft)
        return output_failed("a temporary file", errno, error);
    bool is_written = write(context, draft, error) &&
                      ((fflush(draft) == 0 && !ferror(draft)) ||
                       output_failed("a temporary file", errno, error)) &&
                      copy_out(draft, path, error);
    fclose(draft);
    return is_written;
}

typedef struct {
    const Source *source;
    const Format *format;
    const ExportOptions *options;
} ExportCall;

static bool write_export(void *context, FILE *out, GError **error) {
    const ExportCall *call = context;
    return call->format->write(call->source, call->options, out, error);
}

bool export_to_path(const Source *source, const Format *format, const ExportOptions *options,
                    const char *path, GError **error) {
    struct stat input;
    struct stat output;
    if (path && stat(path, &output) == 0 &&
        stat(event_reader_name(source->recording->events), &input) == 0 &&
        input.st_ino == output.st_ino && input.st_dev == output.st_dev)
        return fail_as(error, ERROR_USAGE,
                       "%s is the recording itself; choose another path with -o", path);
    return write_result(path, format->is_binary, write_export,
                        &(ExportCall){source, format, options}, error);
}
