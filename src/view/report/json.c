#include "view/report/report.h"

#include "analysis/query/probe_gaps.h"
#include "analysis/runtime/endings.h"
#include "base/clock.h"
#include "export/json.h"
#include "view/report/collector_view.h"
#include "view/report/heap_growth_view.h"
#include "view/report/interval_listing.h"
#include "view/report/locks_view.h"
#include "view/report/peers_view.h"
#include "view/report/probes_view.h"
#include "view/report/spans_view.h"

#define TREE_MIN_PERCENT 0.1

static void set(json_t *object, const char *key, json_t *value) {
    json_object_set_new(object, key, value ? value : json_null());
}

static json_t *rows_of(GArray *owned, uint64_t limit) {
    g_autoptr(GArray) rows = owned;
    json_t *list = json_array();
    for (guint i = 0; i < rows->len && (!limit || i < limit); i++) {
        const TotalsRow *row = &g_array_index(rows, TotalsRow, i);
        json_t *entry =
            row->frame ? json_frame(row->frame) : json_pack("{so}", "name", json_text(row->name));
        set(entry, "self", json_count(row->self));
        set(entry, "total", json_count(row->total));
        set(entry, "inferred", json_count(row->inferred));
        json_array_append_new(list, entry);
    }
    return list;
}

static json_t *owners_of(GPtrArray *owned, bool threads) {
    g_autoptr(GPtrArray) owners = owned;
    json_t *list = json_array();
    FOR_EACH (const Owner *, owner, owners) {
        json_t *entry =
            json_pack("{so so so so}", "name", json_text(threads ? owner->name : owner->process),
                      "pid", json_count(owner->pid), "total", json_count(owner->weight), "gc",
                      json_count(owner->gc_weight));
        json_object_update_new(
            entry, threads ? json_pack("{so so}", "id",
                                       owner->thread ? json_count(owner->thread) : json_null(),
                                       "label", json_text(owner->label))
                           : json_pack("{so}", "runtime", json_text(owner->runtime)));
        json_array_append_new(list, entry);
    }
    return list;
}

static json_t *chains_of(const Summary *summary) {
    g_autoptr(GPtrArray) chains = deep_chains_sorted(summary->chains);
    json_t *list = json_array();
    FOR_EACH (const DeepChain *, chain, chains)
        json_add(list, "{so so so so so sf}", "function", json_text(chain->function), "built_by",
                 json_text(deep_chain_builder(chain)), "forced_by", json_text(chain->forced_by),
                 "total", json_count(chain->weight), "deepest", json_count(chain->deepest),
                 "thunk_percent", percent_of(chain->updates, chain->frames));
    return list;
}

typedef struct {
    const Summary *summary;
    double min_percent;
    json_t *list;
} TreeLister;

// A list with depths, since JSON readers refuse deep nesting.
static bool list_node(void *context, uint32_t index, size_t depth) {
    const TreeLister *lister = context;
    const CallNode *node = call_tree_node(lister->summary->tree, index);
    if (percent_of(node->total, lister->summary->weight) < lister->min_percent)
        return false;
    const Frame *frame = call_tree_frame(lister->summary->tree, index);
    json_add(lister->list, "{so so so so so}", "name", json_text(frame->name), "depth",
             json_count(depth), "self", json_count(node->self), "total", json_count(node->total),
             "inferred", json_count(frame->is_inferred ? node->total : 0));
    return true;
}

static json_t *runtime_of(const Report *report) {
    if (!report->runtime.is_known)
        return json_null();
    json_t *collections = json_array();
    for (uint32_t i = 0; i < report->runtime.generation_count; i++)
        json_array_append_new(collections, json_count(report->runtime.collections[i]));
    json_t *runtime = json_pack(
        "{so so}", "collections", collections, "productivity_percent",
        report->productivity.is_known ? json_real(report->productivity.percent) : json_null());
    for (Figure figure = 0; figure < FIGURE_COUNT; figure++)
        set(runtime, figure_name(figure),
            json_count(figure == FIGURE_GC_TIME ? report->productivity.gc_time
                                                : report->runtime.values[figure]));
    set(runtime, "stalled_nanoseconds", json_count(report->productivity.stalled_time));
    return runtime;
}

// Samples and losses are those of the whole recording.
static json_t *events_of(const Recording *recording) {
    json_t *list = json_array();
    for (uint32_t i = 0; i < recording->info.event_count; i++) {
        const EventInfo *event = &recording->info.events[i];
        uint64_t interval = event->interval                   ? event->interval
                            : event->unit == UNIT_NANOSECONDS ? event->period
                                                              : 0;
        json_add(list, "{so ss so so so so}", "name", json_text(event->name), "unit",
                 weight_unit_name(event->unit), "period", json_count(event->period), "rate",
                 interval ? json_real(1 / seconds_of(interval)) : json_null(), "samples",
                 json_count(recording->sample_counts[i]), "lost",
                 json_count(recording->lost.by_event[i]));
    }
    return list;
}

// Those of the whole recording.
static json_t *checks_of(const Recording *recording) {
    json_t *list = json_array();
    for (uint32_t i = 0; i < recording->info.event_count; i++) {
        const Check *check = &recording->checks.by_event[i];
        const EventInfo *event = &recording->info.events[i];
        if (check->is_known)
            json_add(list, "{so so so so}", "event", json_text(event->name), "recorded",
                     json_count(check->recorded), "expected", json_count(check->expected), "source",
                     json_text(check_source(event)));
    }
    return list;
}

static json_t *number_or_null(int value) {
    return value == ENDING_UNKNOWN ? json_null() : json_integer(value);
}

static json_t *ending_json(const Ending *ending) {
    bool is_known = ending->status != ENDING_UNKNOWN || ending->signal != ENDING_UNKNOWN;
    return json_pack("{so so so so}", "time", json_count(ending->time), "status",
                     number_or_null(ending->status), "signal", number_or_null(ending->signal),
                     "out_of_memory",
                     is_known ? json_boolean(ending->is_out_of_memory) : json_null());
}

// A process that was killed while it waited has no samples, but must not go missing.
static json_t *processes_of(const Report *report) {
    GPtrArray *owners = summary_processes(report->main.summary);
    json_t *list = owners_of(g_ptr_array_ref(owners), false);
    g_autoptr(GHashTable) entries = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < owners->len; i++) {
        set(json_array_get(list, i), "ended", NULL);
        g_hash_table_insert(entries, as_key(((Owner *)owners->pdata[i])->process_id),
                            json_array_get(list, i));
    }
    g_ptr_array_unref(owners);
    g_autoptr(GArray) endings = endings_of(report->source);
    FOR_EACH_ELEMENT (const Ending, ending, endings) {
        const SampledProcess *process = ending->process;
        json_t *entry = g_hash_table_lookup(entries, as_key(process->id));
        if (entry)
            set(entry, "ended", ending_json(ending));
        else if (ending_is_abnormal(ending) || endings->len == 1)
            json_add(list, "{so so si si so so}", "name", json_text(process->name), "pid",
                     json_count(process->pid), "total", 0, "gc", 0, "runtime",
                     json_text(process->runtime), "ended", ending_json(ending));
    }
    return list;
}

static json_t *broken_reasons_of(const SampleCounts *counts) {
    json_t *reasons = json_object();
    for (BrokenReason reason = 0; reason < BROKEN_REASON_COUNT; reason++) {
        if (counts->by_broken_reason[reason])
            set(reasons, broken_reason_name(reason), json_count(counts->by_broken_reason[reason]));
    }
    return reasons;
}

static json_t *head_of(const Report *report) {
    const Source *source = report->source;
    const Summary *summary = report->main.summary;
    json_t *split = json_object();
    for (Activity activity = 0; activity < ACTIVITY_COUNT; activity++)
        set(split, activity_name(activity), json_count(summary->by_activity[activity]));
    json_t *head = json_object();
    set(head, "findings", json_findings(report->findings, false));
    set(head, "target", json_text(source->recording->info.target));
    set(head, "date", json_date(source_date(source)));
    set(head, "events", events_of(source->recording));
    set(head, "checks", checks_of(source->recording));
    set(head, "event", json_text(source_event(source)->name));
    set(head, "sampler", json_text(source->recording->info.sampler));
    set(head, "unit", json_text(weight_unit_name(source_event(source)->unit)));
    set(head, "period", json_count(source_event(source)->period));
    set(head, "duration", json_count(source_duration(source)));
    set(head, "samples", json_count(summary->counts.kept));
    set(head, "lost", json_count(source_lost(source)));
    set(head, "lost_weight", json_count(report->main.lost));
    set(head, "truncated", json_count(summary->counts.by_status[STACK_TRUNCATED]));
    set(head, "broken", json_count(summary->counts.by_status[STACK_BROKEN]));
    set(head, "broken_reasons", broken_reasons_of(&summary->counts));
    set(head, "named_percent",
        summary->names.total ? json_real(name_shares_percent(&summary->names, NAMED_BY_SOURCE))
                             : json_null());
    set(head, "total", json_count(summary->weight));
    set(head, "split", split);
    set(head, "damage", json_text(source->recording->damage));
    set(head, "estimated", json_boolean(report->is_estimated));
    set(head, "armed_percent",
        json_real(probe_gaps_of(source, source_event(source)->name).armed_percent));
    set(head, "runtime", runtime_of(report));
    set(head, "settings", report->settings ? json_metrics(report->settings, true) : NULL);
    set(head, "sparks", report->sparks ? json_metrics(report->sparks, true) : NULL);
    return head;
}

void report_print_log_json(const Source *source, const ReportOptions *options) {
    json_t *root = json_object();
    set(root, "target", json_text(source->recording->main_process.command));
    set(root, "date", json_date(source_date(source)));
    set(root, "duration", json_count(source_duration(source)));
    set(root, "samples", json_count(0));
    spans_add_json(source, root);
    set(root, "pauses", pauses_json(source));
    json_write(root, stdout, true);
}

void report_print_json(const Report *report, const ReportOptions *options) {
    const Summary *summary = report->main.summary;
    json_t *root = head_of(report);
    spans_add_json(report->source, root);
    set(root, "peers", peers_json(report->source));
    set(root, "pauses", pauses_json(report->source));
    set(root, "collector", collector_json(summary));
    set(root, "exceptions", exceptions_json(report->source));
    set(root, "locks", locks_json(report->source));
    set(root, "heap", heap_growth_json(report->source));
    set(root, "functions", rows_of(g_array_ref(report->functions), options->limit));
    set(root, "modules", rows_of(totals_by(summary->tree, BY_MODULE), options->limit));
    set(root, "packages", rows_of(totals_by(summary->tree, BY_PACKAGE), options->limit));
    set(root, "owners", rows_of(totals_by(summary->tree, BY_OWNER), options->limit));
    if (options->table == TABLE_INTERVALS)
        set(root, "intervals", interval_listing_json(report->source, options->limit));
    set(root, "threads", owners_of(summary_threads(summary), true));
    set(root, "processes", processes_of(report));
    set(root, "deep_chains", chains_of(summary));
    TreeLister lister = {
        summary, options->min_percent > 0 ? options->min_percent : TREE_MIN_PERCENT, json_array()};
    call_tree_visit(summary->tree, (TreeVisitor){&lister, list_node});
    set(root, "tree", lister.list);
    if (report->subject) {
        set(root, "function", json_text(report->subject->name));
        set(root, "callers",
            rows_of(totals_callers(summary->tree, BY_FUNCTION, report->subject->name),
                    options->limit));
        set(root, "callees",
            rows_of(totals_callees(summary->tree, BY_FUNCTION, report->subject->name),
                    options->limit));
    }
    set(root, "abridged", json_count(summary->tree->abridged));
    set(root, "warnings", json_texts(report->warnings));
    set(root, "advice", json_texts(report->advice));
    json_write(root, stdout, true);
}
