// Findings about what a process is about to run out of: its cgroup's memory, or descriptors.
#include "analysis/findings/evidence.h"

#include "base/clock.h"
#include "profile/amounts.h"

#define NEAR_LIMIT 0.85
// Growth is carried forward by at most this many times as long as it was seen to last.
#define FORESIGHT 20
#define FEWEST_LEAKED 50
#define SURE_FIRST 2 // as a cost: above any share, since a death outweighs them all

static uint64_t time_to_reach(Growth growth, uint64_t limit) {
    double seconds = (double)(limit - MIN(growth.end.value, limit)) / growth.per_second;
    return (uint64_t)CLAMP(seconds * (double)SECOND, 0, 1e18);
}

static uint64_t last_value(const Evidence *evidence, const char *row) {
    g_autoptr(GArray) readings = evidence_readings(evidence, TOPIC_USAGE, row);
    return readings->len ? g_array_index(readings, Reading, readings->len - 1).value : 0;
}

static const char *finding_of_cause(const Evidence *evidence) {
    static const char *const causes[] = {"heap-growth",        "thread-leak",   "foreign-memory",
                                         "pending-finalizers", "pinned-memory", "sliced-buffers"};
    for (size_t i = 0; i < G_N_ELEMENTS(causes); i++) {
        if (evidence_has_finding(evidence, causes[i]))
            return causes[i];
    }
    return NULL;
}

static char *advise_on_memory(const Evidence *evidence, const char *cause) {
    if (cause)
        return g_strdup_printf("The finding %s says what takes the memory.", cause);
    g_autofree char *how = evidence_how_to_record(evidence, "heap");
    return g_strdup_printf("The limit may be too low, since the copying collector needs two to "
                           "three times the live data. %s shows what takes the memory.",
                           how);
}

// A program that has finished within its limit is none the worse for having come near it.
void find_memory_limit(const Evidence *evidence) {
    uint64_t limit = last_value(evidence, METRIC_MEMORY_LIMIT);
    if (limit == 0 || evidence->has_finished)
        return;
    g_autoptr(GArray) readings = evidence_readings(evidence, TOPIC_USAGE, METRIC_MEMORY_USED);
    Growth used = growth_of(readings);
    const char *cause = finding_of_cause(evidence);
    double share = fraction_of(used.end.value, limit);
    bool is_dead = evidence->ending.is_out_of_memory &&
                   selector_holds_time(evidence->source->selector, evidence->ending.time);
    // Any program's memory grows as it starts, so a forecast needs a cause that will go on.
    bool will_reach = cause && used.per_second > 0 && !evidence->has_exited &&
                      time_to_reach(used, limit) / FORESIGHT <= growth_duration(used);
    if (!is_dead && !will_reach && share < NEAR_LIMIT)
        return;
    GString *problem = g_string_new(NULL);
    g_string_printf(problem, "Its cgroup may use %s of memory, and %s %s, or %.0f%%.",
                    spell_bytes(limit).text, evidence->has_exited ? "was last seen to use" : "uses",
                    spell_bytes(used.end.value).text, 100 * share);
    if (is_dead)
        g_string_append_printf(problem, " At %s the kernel killed it for want of memory.",
                               spell_time(evidence->ending.time).text);
    else if (will_reach)
        g_string_append_printf(problem,
                               " At %s a second it will reach the limit in about %s, or sooner if "
                               "a major collection needs room to copy.",
                               spell_bytes((uint64_t)used.per_second).text,
                               spell_time(time_to_reach(used, limit)).text);
    evidence_add_finding(evidence, "memory-limit", is_dead ? SURE_FIRST : share,
                         g_string_free(problem, false), advise_on_memory(evidence, cause));
}

// A server that has ever more clients has ever more sockets, and that is no leak.
void find_descriptor_leak(const Evidence *evidence) {
    g_autoptr(GArray) readings = evidence_readings(evidence, TOPIC_USAGE, METRIC_DESCRIPTORS);
    Growth open = growth_of(readings);
    uint64_t limit = last_value(evidence, METRIC_DESCRIPTOR_LIMIT);
    Text kind =
        metric_set_text(source_latest_metrics(evidence->source, TOPIC_USAGE), METRIC_DESCRIPTORS);
    bool grows = open.is_growing && growth_rise(open) >= FEWEST_LEAKED;
    bool is_near = limit && open.end.value >= FEWEST_LEAKED &&
                   fraction_of(open.end.value, limit) >= NEAR_LIMIT;
    g_autofree char *growth = describe_growth(open, UNIT_EVENTS);
    bool are_of_clients = g_strcmp0(kind, DESCRIPTORS_OF_CLIENTS) == 0;
    if (grows && are_of_clients && !is_near)
        evidence_add_doubt(
            evidence,
            "Connections from clients grow %s. If the clients do not, those are never closed.",
            growth);
    if (!is_near && (!grows || are_of_clients))
        return;
    double share;
    Text opener = evidence_heaviest_function(evidence, EVENT_DESCRIPTORS, &share);
    g_autofree char *how = evidence_how_to_record(evidence, EVENT_DESCRIPTORS);
    // A program that has finished may have needed them all, and closed them at its end.
    if (evidence->has_finished && !is_near && !opener) {
        evidence_add_doubt(
            evidence,
            "Open descriptors grew %s. If it should not need that many, %s shows who opens them.",
            growth, how);
        return;
    }
    GString *problem = g_string_new(NULL);
    if (grows)
        g_string_printf(problem, "Open descriptors pile up, %s.", growth);
    else
        g_string_printf(problem, "%s descriptors are open.", spell_count(open.end.value).text);
    if (limit)
        g_string_append_printf(problem, " The limit is %s", spell_count(limit).text);
    if (limit && grows && !evidence->has_exited)
        g_string_append_printf(problem, ", about %s away",
                               spell_time(time_to_reach(open, limit)).text);
    g_string_append(problem, limit ? "." : "");
    if (kind)
        g_string_append_printf(problem, " Most are %s%s.",
                               g_str_has_prefix(kind, "the ") ? "of " : "", kind);
    if (opener)
        g_string_append_printf(problem, " %s opened %.0f%% of those whose opening was seen.",
                               opener, 100 * share);
    evidence_add_finding(
        evidence, "descriptor-leak",
        is_near ? SURE_FIRST : fraction_of(growth_rise(open), open.end.value),
        g_string_free(problem, false),
        are_of_clients ? g_strdup("If it has that many clients, raise the limit with ulimit -n. If "
                                  "not, close each connection with bracket or finally.")
        : opener ? g_strdup("Close each there, with bracket or withFile. A lazy readFile keeps its "
                            "file open until all of it has been used.")
                 : g_strdup_printf("%s shows who opens them.", how));
}
