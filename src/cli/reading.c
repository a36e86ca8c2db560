#include "cli/reading.h"

#include "analysis/query/build_tools.h"
#include "analysis/query/selection_check.h"
#include "analysis/spans/span_filter.h"
#include "binary/debug_server.h"

#include "names/late_naming.h"

#define FIELD(name) offsetof(ReadingSettings, name)

const Option selection_options[] = {
    {"event", 'e', "EVENT", parse_string, FIELD(event), "which of the recorded events (the first)"},
    {"from", 0, "TIME", parse_moment, FIELD(from), "start at 90s in, -5m from the end, or 14:05"},
    {"to", 0, "TIME", parse_moment, FIELD(to), "end there", 1},
    {"at", 0, "TIME|peak", parse_census_moment, FIELD(at),
     "the census nearest to then, or the largest (the last)"},
    {"start", 0, "PREFIX", parse_string, FIELD(selection.start_marker),
     "start at markers that begin like this"},
    {"end", 0, "PREFIX", parse_string, FIELD(selection.end_marker),
     "end at markers that begin like this"},
    {"span", 0, "LABEL", parse_string, FIELD(span),
     "only threads at work on this route, or in this span"},
    {"slower-than", 0, "TIME", parse_time, FIELD(slower_than), "only spans that took this long", 1},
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
    {"no-inferred", 0, NULL, parse_flag, FIELD(selection.no_inferred),
     "leave out callers inferred from continuations"},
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

// Of a list such as record takes, all must be there, and the first is read.
static bool choose_listed_event(Source *source, const char *list, GError **error) {
    if (!list || !*list || source_choose_event(source, list, NULL))
        return source_choose_event(source, list, error);
    g_auto(GStrv) names = g_strsplit(list, ",", -1);
    for (guint i = g_strv_length(names); i-- > 0;) {
        if (!source_choose_event(source, g_strstrip(names[i]), error))
            return false;
    }
    return true;
}

// --at means nothing for a flow, so by itself it chooses the first snapshot event. If there is
// none, the error names the usual one.
static const char *event_for_census(const ProfileInfo *info) {
    for (uint32_t i = 0; i < info->event_count; i++) {
        if (event_traits(&info->events[i])->is_snapshot)
            return info->events[i].name;
    }
    return HEAP_EVENT;
}

static bool choose_event(const ReadingSettings *settings, Source *source, GError **error) {
    const char *event = settings->event;
    if (!event && settings->at.kind)
        event = event_for_census(&source->recording->info);
    source->has_census_time = settings->at.kind;
    if (!choose_listed_event(source, event, error))
        return false;
    if (settings->at.kind && !source_traits(source)->is_snapshot)
        return fail_as(error, ERROR_USAGE,
                       "--at picks a census of -e %s; for %s, use --from and --to",
                       event_for_census(&source->recording->info), event);
    return settings->at.kind == MOMENT_PEAK ||
           moment_resolve(&settings->at, source->recording, &source->census_time, error);
}

static bool select_samples(const ReadingSettings *settings, Source *source, GError **error) {
    const Recording *recording = source->recording;
    Selection selection = settings->selection;
    if (!moment_resolve_range(&settings->from, &settings->to, recording, &selection.from,
                              &selection.to, error))
        return false;
    if (settings->skips_build_tools && !selection.processes)
        selection.processes = source->programs = programs_under_build_tool(recording);
    source->grouping = selection.grouping;
    source->selector = selector_create(&selection, recording->markers,
                                       recording_process_count(recording) > 1, error);
    return source->selector;
}

static bool select_spans(const ReadingSettings *settings, Source *source, GError **error) {
    source->span = settings->span;
    source->slower_than = settings->slower_than;
    if (!source->span && !source->slower_than)
        return true;
    SpanFilter *filter =
        span_filter_create(source->recording, source->span, source->slower_than, error);
    if (filter)
        selector_set_filter(source->selector, (SampleFilter){span_filter_weigh, filter,
                                                             (GDestroyNotify)span_filter_destroy});
    return filter;
}

static bool has_spans_or_pauses(Recording *recording) {
    g_autoptr(Spans) spans = spans_find(recording, NULL, NULL, 0);
    return spans->labels->len > 0 || recording->pauses->len > 0;
}

bool reading_open_unchecked(const ReadingSettings *settings, const char *path, Source *out,
                            GError **error) {
    path = path ? path : DEFAULT_RECORDING;
    Recording *recording = out->recording = recording_open(path, error);
    if (!recording)
        return false;
    if (!recording->decoder && !(settings->takes_plain_log && has_spans_or_pauses(recording)))
        return fail(error,
                    "%s holds no samples; make a recording with 'ghc-spy record', or list its "
                    "events with 'ghc-spy events'",
                    event_reader_name(recording->events));
    if (recording->decoder && !choose_event(settings, out, error))
        return false;
    if (settings->program_log && !recording_adopt(recording, settings->program_log, error))
        return false;
    if ((settings->symbols.paths || debug_server_is_configured()) &&
        !late_naming_apply(recording->files, recording->locations, &settings->symbols, error))
        return false;
    if (!select_samples(settings, out, error) || !select_spans(settings, out, error))
        return false;
    if (settings->at.kind == MOMENT_PEAK && recording->decoder)
        out->census_time = source_largest_census(out).time;
    return true;
}

bool reading_open(const ReadingSettings *settings, const char *path, Source *out, GError **error) {
    if (!reading_open_unchecked(settings, path, out, error))
        return false;
    selection_check(out, 1);
    return true;
}
