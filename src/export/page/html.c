// One self-contained page, of every event in a recording or of the difference between two.
#include "export/page/html.h"

#include "analysis/heap/following.h"
#include "analysis/query/probe_gaps.h"
#include "base/clock.h"
#include "export/formats.h"
#include "export/page/analyses.h"
#include "export/page/sections.h"
#include "export/page/writer.h"
#include "profile/amounts.h"
#include "profile/charge.h"

#define FEW_PARTIAL_PERCENT 1

typedef struct {
    PageSamples *samples;
    const PageAnalyses *analyses;
    GHashTable *census_times; // the set of those that are in the page
    bool is_raw;
    ShownStack charged;
    SampleCounts counts;
    bool leaves_some_out; // of the charged tree
} Gathering;

static void gather(void *context, const Sample *sample, const ShownStack *stack,
                   size_t root_count) {
    Gathering *gathering = context;
    PageSamples *samples = gathering->samples;
    PageRow row = {sample->time, sample->weight, 1, .activity = sample->activity};
    if (samples->keeps_times) {
        if (!g_hash_table_contains(gathering->census_times, as_key(sample->time)))
            return;
        g_auto(Text) process = sampled_process_title(sample->process);
        row.thread = page_threads_named(&samples->threads, process, NULL);
    } else {
        row.thread = page_threads_add(&samples->threads, sample, root_count > 0);
        row.spans = page_spans_of(gathering->analyses, sample);
        row.lane = page_lane_of(gathering->analyses, sample);
    }
    sample_counts_add(&gathering->counts, sample);
    row.nodes[FULL_TREE] =
        call_tree_add(samples->trees[FULL_TREE], stack->frames, stack->depth, sample->weight);
    if (!gathering->is_raw) {
        charge_stack(stack, &gathering->charged);
        stack = &gathering->charged;
    }
    if (!gathering->is_raw && is_left_out_of_tables(sample))
        gathering->leaves_some_out = true;
    else
        row.nodes[CHARGED_TREE] = call_tree_add(samples->trees[CHARGED_TREE], stack->frames,
                                                stack->depth, sample->weight);
    page_samples_add(samples, row);
}

static void warn_of_partial_stacks(PageSamples *samples, const SampleCounts *counts) {
    double truncated = percent_of(counts->by_status[STACK_TRUNCATED], counts->kept);
    double broken = percent_of(counts->by_status[STACK_BROKEN], counts->kept);
    g_autoptr(GString) reasons = g_string_new(NULL);
    append_broken_reasons(reasons, counts);
    if (truncated + broken >= FEW_PARTIAL_PERCENT)
        notes_add(samples->notices,
                  "%.1f%% of the stacks are truncated and %.1f%% broken%s. They lack "
                  "their roots, so the totals of outer functions are too low.",
                  truncated, broken, reasons->str);
}

static void warn_of_losses(PageSamples *samples, const Source *source) {
    uint64_t lost = source_lost(source);
    if (lost > 0)
        notes_add(samples->notices, "%s sample%s came faster than they could be read. %s.",
                  spell_count(lost).text, plural(lost),
                  source_lost_weight(source) ? "They count as " LOST_FRAME
                                             : "The figures may be off by that much");
}

// Of the samples that the report counts: for a snapshot event, those of the census shown first.
static json_t *summarise_event(PageSamples *samples, const Source *source) {
    Summary *summary = summary_create();
    source_replay_charged(source, summary_consumer(summary));
    summary->weight += source_add_lost(source, summary->tree);
    call_tree_finish(summary->tree, HEAVIEST_FIRST);
    json_t *sections = json_array();
    sections_add_event(sections, source, summary);
    // Without counts it gives the notes that hold for every census, and with them adds the rest.
    guint earlier = samples->notices->len;
    following_add_notes(source, &(SampleCounts){0}, samples->notices);
    g_autoptr(GPtrArray) of_census = notes_create();
    following_add_notes(source, &summary->counts, of_census);
    g_ptr_array_remove_range(of_census, 0, samples->notices->len - earlier);
    summary_destroy(summary);
    return json_pack("{so so}", "eventSections", sections, "firstCensusNotices",
                     json_texts(of_census));
}

static void write_event(PageWriter *writer, const Source *source, const PageAnalyses *analyses) {
    g_autoptr(PageSamples) samples =
        page_samples_create(MERGE_BY_LINE, source_traits(source)->is_snapshot);
    g_autoptr(GHashTable) census_times = g_hash_table_new(NULL, NULL);
    json_t *history = samples->keeps_times ? page_censuses(analyses, source, census_times) : NULL;
    Gathering gathering = {samples, analyses, census_times,
                           selector_selection(source->selector)->raw};
    source_replay_all(source, (StackConsumer){&gathering, gather});
    shown_stack_clear(&gathering.charged);
    notes_take(samples->notices, probe_gaps_note(source));
    notes_take(samples->notices, source_check_note(source));
    warn_of_losses(samples, source);
    if (gathering.leaves_some_out)
        notes_add(samples->notices,
                  "The runtime's idle I/O and timer managers show only with \"Runtime frames\".");
    // A census that may be short has a notice of its own.
    if (!source_traits(source)->has_retainers)
        warn_of_partial_stacks(samples, &gathering.counts);
    page_samples_reduce(samples, MAX(source->recording->info.event_count, 1));
    json_t *extras = summarise_event(samples, source);
    json_add(extras, "{so* sb}", "history", history, "isLowerBound", source_is_lower_bound(source));
    page_writer_add_event(writer, source_event(source), samples, source, extras);
}

bool export_html(const Source *source, const ExportOptions *options, FILE *out, GError **error) {
    g_auto(PageAnalyses) analyses = page_analyse(source);
    PageWriter *writer = page_writer_begin(out);
    for (uint32_t i = 0; i < MAX(source->recording->info.event_count, 1); i++) {
        Source view = source_with_event(source, i);
        write_event(writer, &view, &analyses);
    }
    page_add_capabilities(&analyses, source);
    if (source->recording->damage)
        notes_add(analyses.notices, "The recording %s; this page has what could be read.",
                  source->recording->damage);
    json_object_set_new(analyses.description, "notices", json_texts(analyses.notices));
    page_writer_end(writer, json_incref(analyses.description));
    return true;
}

// The two trees of a side hold the same samples, but do not say which stack of one is which of the
// other. So each gets rows of its own.
static void add_side(PageSamples *samples, int which, const CallTree *side, double scale,
                     uint64_t time) {
    CallTree *tree = samples->trees[which];
    g_autofree uint32_t *copies = call_tree_graft(tree, side);
    for (uint32_t i = 1; i < side->nodes->len; i++) {
        const CallNode *node = call_tree_node(side, i);
        PageRow row = {time, (uint64_t)((double)node->self * scale + 0.5), node->self_samples};
        row.nodes[which] = copies[i];
        call_tree_node(tree, copies[i])->self += row.weight;
        if (row.weight > 0)
            page_samples_add(samples, row);
    }
}

void html_write_difference(const PageSide sides[2], const EventInfo *event, const GPtrArray *notes,
                           FILE *out) {
    g_autoptr(PageSamples) samples = page_samples_create(MERGE_BY_FUNCTION, true);
    page_threads_named(&samples->threads, NULL, NULL);
    for (uint64_t i = 0; i < 2; i++) {
        const PageSide *side = &sides[i];
        add_side(samples, CHARGED_TREE, side->tree, side->scale, i * MICROSECOND);
        if (side->full_tree)
            add_side(samples, FULL_TREE, side->full_tree, side->scale, i * MICROSECOND);
    }
    page_samples_reduce(samples, 1);
    PageWriter *writer = page_writer_begin(out);
    page_writer_add_event(writer, event, samples, NULL, json_pack("{s[]}", "eventSections"));
    page_writer_end(writer, json_pack("{s[oo] s[ff] so si si si s[] s[] s[] s[] s[] s[] s[]}",
                                      "sides", json_text(sides[0].title), json_text(sides[1].title),
                                      "unitNoise", sides[0].unit_noise, sides[1].unit_noise,
                                      "notices", notes ? json_texts(notes) : json_array(), "event",
                                      0, "start", 0, "end", 2, "findings", "markers", "figures",
                                      "spans", "slowest", "endings", "sections"));
}
