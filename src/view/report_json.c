#include "view/report.h"

#include "export/json.h"

#define TREE_MIN_PERCENT 0.1

static json_t *rows_of(GArray *owned, uint64_t limit) {
    g_autoptr(GArray) rows = owned;
    json_t *list = json_array();
    for (guint i = 0; i < rows->len && (!limit || i < limit); i++) {
        const TotalsRow *row = &g_array_index(rows, TotalsRow, i);
        json_t *entry =
            row->frame ? json_frame(row->frame) : json_pack("{so}", "name", json_text(row->name));
        json_object_set_new(entry, "self", json_count(row->self));
        json_object_set_new(entry, "total", json_count(row->total));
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
    g_autoptr(GPtrArray) chains = summary_chains(summary);
    json_t *list = json_array();
    FOR_EACH (const DeepChain *, chain, chains)
        json_array_append_new(
            list, json_pack("{so so so so sf}", "function", json_text(chain->function), "forced_by",
                            json_text(chain->forced_by), "total", json_count(chain->weight),
                            "deepest", json_count(chain->deepest), "thunk_percent",
                            percent_of(chain->updates, chain->frames)));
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
    json_array_append_new(lister->list,
                          json_pack("{so so so so}", "name",
                                    json_text(call_tree_frame(lister->summary->tree, index)->name),
                                    "depth", json_count(depth), "self", json_count(node->self),
                                    "total", json_count(node->total)));
    return true;
}

static json_t *runtime_of(const Report *report) {
    if (!report->runtime.is_known)
        return json_null();
    json_t *collections = json_array();
    for (uint32_t i = 0; i < report->runtime.generation_count; i++)
        json_array_append_new(collections, json_count(report->runtime.collections[i]));
    json_t *runtime =
        json_pack("{so so}", "collections", collections, "productivity_percent",
                  report->knows_productivity ? json_real(100 - report->gc_percent) : json_null());
    for (Figure figure = 0; figure < FIGURE_COUNT; figure++)
        json_object_set_new(runtime, figure_name(figure),
                            json_count(figure == FIGURE_GC_TIME ? report->gc_time
                                                                : report->runtime.values[figure]));
    return runtime;
}

static json_t *head_of(const Report *report) {
    const Recording *recording = report->source->recording;
    const SampleCounts *counts = &report->summary->counts;
    json_t *split = json_object();
    for (Activity activity = 0; activity < ACTIVITY_COUNT; activity++)
        json_object_set_new(split, activity_name(activity),
                            json_count(report->summary->by_activity[activity]));
    return json_pack(
        "{so so so ss so so so so so so so so so}", "target", json_text(recording->info.target),
        "event", json_text(source_event(report->source)->name), "sampler",
        json_text(recording->info.sampler), "unit",
        weight_unit_name(source_event(report->source)->unit), "period",
        json_count(source_event(report->source)->period), "duration",
        json_count(source_duration(report->source)), "samples", json_count(counts->kept), "lost",
        json_count(source_lost(report->source)), "truncated",
        json_count(counts->by_status[STACK_TRUNCATED]), "broken",
        json_count(counts->by_status[STACK_BROKEN]), "total", json_count(report->summary->weight),
        "split", split, "runtime", runtime_of(report));
}

void report_print_json(const Report *report, const ReportOptions *options) {
    const Summary *summary = report->summary;
    json_t *root = head_of(report);
    json_object_set_new(root, "functions", rows_of(g_array_ref(report->functions), options->limit));
    json_object_set_new(root, "modules",
                        rows_of(totals_by(summary->tree, BY_MODULE), options->limit));
    json_object_set_new(root, "packages",
                        rows_of(totals_by(summary->tree, BY_PACKAGE), options->limit));
    json_object_set_new(root, "threads", owners_of(summary_threads(summary), true));
    json_object_set_new(root, "processes", owners_of(summary_processes(summary), false));
    json_object_set_new(root, "deep_chains", chains_of(summary));
    TreeLister lister = {
        summary, options->min_percent > 0 ? options->min_percent : TREE_MIN_PERCENT, json_array()};
    call_tree_visit(summary->tree, (TreeVisitor){&lister, list_node});
    json_object_set_new(root, "tree", lister.list);
    if (report->subject) {
        json_object_set_new(root, "function", json_text(report->subject->name));
        json_object_set_new(
            root, "callers",
            rows_of(totals_callers(summary->tree, BY_FUNCTION, report->subject->name),
                    options->limit));
        json_object_set_new(
            root, "callees",
            rows_of(totals_callees(summary->tree, BY_FUNCTION, report->subject->name),
                    options->limit));
    }
    json_object_set_new(root, "advice", json_texts(report->advice));
    json_write(root, stdout, true);
}
