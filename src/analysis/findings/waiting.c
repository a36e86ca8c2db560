// Findings about what requests and threads wait for outside the program: a pool, a peer, an
// acknowledgement, a child.
#include "analysis/findings/evidence.h"

#include "analysis/spans/peers.h"
#include "analysis/spans/pool.h"
#include "base/clock.h"
#include "profile/amounts.h"
#include "profile/io_frames.h"
#include "profile/tally.h"

// Shares of the time of all requests, or without those of the recording.
#define POOL_LEAST_SHARE 0.1
#define PEER_LEAST_SHARE 0.01
#define NAGLE_LEAST_SHARE 0.05
#define POOL_LEAST_WAIT (200 * MILLISECOND)
#define PEER_LEAST_SHARE_OF_ROUTE 0.4
#define PEER_LEAST_TIME_IN_REQUEST (20 * MILLISECOND)
#define MANY_WAITS_IN_REQUEST 10
#define PIPE_LEAST_TIME SECOND
#define PIPE_SURE_TIME (10 * SECOND)
#define PEERS_TRIED 50
#define FEWEST_CASES 3
#define MOST_SLOW_PEERS 3
#define SMALLEST_HOLDER_PERCENT 10

static uint64_t time_of_work(const Evidence *evidence, const Spans *spans) {
    uint64_t by_kind[SPAN_KIND_COUNT] = {0};
    FOR_EACH (const SpanLabel *, label, spans->labels)
        by_kind[label->kind] += label->lengths.total;
    uint64_t time = by_kind[SPAN_OF_REQUEST] ? by_kind[SPAN_OF_REQUEST] : by_kind[SPAN_OF_MARKERS];
    return time ? time : evidence->duration;
}

// Such as "GET /search (80%) and GET /list (12%)". It empties the tally of them.
static void append_heaviest(GString *text, GHashTable *tally, uint64_t whole) {
    uint64_t weight;
    for (int i = 0; i < 2; i++) {
        Text name = tally_heaviest(tally, &weight);
        if (!name || (i > 0 && percent_of(weight, whole) < SMALLEST_HOLDER_PERCENT))
            return;
        g_string_append_printf(text, "%s%s (%.0f%%)", i ? " and " : "", name,
                               percent_of(weight, whole));
        g_hash_table_remove(tally, name);
    }
}

static void find_pool(const Evidence *evidence, const Spans *spans) {
    g_auto(Pool) pool = pool_of(evidence->source, spans);
    double share = fraction_of(pool.waiting_time, time_of_work(evidence, spans));
    // An MVar that one thread has at a time is a lock, which has a finding of its own.
    bool is_lock = pool.is_mvar && !pool.is_named && 2 * pool.held_time < 3 * pool.queued_time;
    if (pool.waiting_time < POOL_LEAST_WAIT || share < POOL_LEAST_SHARE || is_lock)
        return;
    GString *problem = g_string_new(NULL);
    g_string_printf(problem,
                    "Threads queue for a pool in %s: %.0f at a time on average, for %s in all. "
                    "Meanwhile it is held ",
                    pool.waiter, (double)pool.waiting_time / (double)pool.queued_time,
                    spell_time(pool.waiting_time).text);
    if (g_hash_table_size(pool.routes) > 0) {
        g_string_append(problem, "by ");
        append_heaviest(problem, pool.routes, pool.held_time);
        g_string_append(problem, ", ");
    }
    g_string_append_printf(problem, "mostly in %s, and mostly %s.", tally_heaviest(pool.code, NULL),
                           tally_heaviest(pool.doings, NULL));
    evidence_add_finding(
        evidence, "pool-exhausted", share, g_string_free(problem, false),
        g_strdup("Make that step quicker, or give the resource back before it, or give "
                 "that work a pool of its own. A larger pool helps only if what is "
                 "behind it can take more."));
}

// The route that spends most time on the peer, among those that it makes slow; or NULL.
static const SpanLabel *victim_of(const Spans *spans, const PeerWaits *peer, const SpanPart **out) {
    const SpanLabel *victim = NULL;
    FOR_EACH (const SpanLabel *, label, spans->labels) {
        FOR_EACH_ELEMENT (const SpanPart, part, label->parts) {
            if (!span_kind_is_work(label->kind) || label->timed < FEWEST_CASES || !part->waits ||
                g_strcmp0(peer_of_part(part->name), peer->name) != 0 ||
                fraction_of(part->time, label->lengths.total) < PEER_LEAST_SHARE_OF_ROUTE ||
                part->time < PEER_LEAST_TIME_IN_REQUEST * label->lengths.count ||
                (victim && part->time <= (*out)->time))
                continue;
            victim = label;
            *out = part;
        }
    }
    return victim;
}

static bool find_slow_peer(const Evidence *evidence, const Spans *spans, const PeerWaits *peer) {
    const SpanPart *part = NULL;
    const SpanLabel *route = victim_of(spans, peer, &part);
    if (!route)
        return false;
    double share = fraction_of(part->time, time_of_work(evidence, spans));
    if (share < PEER_LEAST_SHARE || g_strcmp0(peer->name, PEER_NAME_CLIENT) == 0)
        return false;
    double waits = (double)part->waits / (double)route->lengths.count;
    g_autofree char *split = waits < MANY_WAITS_IN_REQUEST
                                 ? NULL
                                 : g_strdup_printf(", in %.0f waits of %s", waits,
                                                   spell_time(part->time / part->waits).text);
    g_autofree char *quoted = g_shell_quote(route->label);
    evidence_add_finding(
        evidence, "slow-peer", share,
        g_strdup_printf("%s spends %.0f%% of its time waiting for %s: %s each time%s.",
                        route->label, percent_of(part->time, route->lengths.total), peer->name,
                        spell_time(part->time / route->lengths.count).text, or_empty(split)),
        g_strdup_printf(
            "%s 'ghc-spy report -e io --tree' with --span %s shows the code that waits.",
            split ? "Ask for more in each round trip."
                  : "That time passes outside this program, so look there next.",
            quoted));
    return true;
}

static bool find_nagle(const Evidence *evidence, const Spans *spans, const PeerWaits *peer) {
    double share = fraction_of(peer->nagle_time, time_of_work(evidence, spans));
    if (peer->nagle_count < FEWEST_CASES || share < NAGLE_LEAST_SHARE)
        return false;
    g_autofree char *place = lock_place_describe(&peer->nagle_place);
    evidence_add_finding(
        evidence, "nagle-delay", share,
        g_strdup_printf(
            "%s waits for %s%s%s took %s each. In each, the kernel was still holding back "
            "the end of what had been written, since the socket has no TCP_NODELAY.",
            spell_count(peer->nagle_count).text, peer->name, place ? ", in " : "", or_empty(place),
            spell_time(peer->nagle_time / peer->nagle_count).text),
        g_strdup("Call 'setSocketOption socket NoDelay 1', or send each message in one write."));
    return true;
}

// A slow reader keeps a child waiting too, but not for most of the time in one stretch.
static void find_full_pipe(const Evidence *evidence) {
    g_autoptr(GArray) sets = source_metrics(evidence->source, TOPIC_FULL_PIPE);
    const Metric *child = NULL;
    uint64_t longest = 0;
    FOR_EACH_ELEMENT (const MetricSet, set, sets) {
        uint64_t time = metric_set_value(set, METRIC_STUCK_TIME);
        child = time > longest ? metric_set_find(set, METRIC_CHILD) : child;
        longest = MAX(longest, time);
    }
    double share = fraction_of(longest, evidence->duration);
    if (child && longest >= PIPE_LEAST_TIME && (share >= 0.5 || longest >= PIPE_SURE_TIME))
        evidence_add_finding(evidence, "full-pipe", share,
                             g_strdup_printf(FULL_PIPE_PROBLEM, or_empty(child->text),
                                             (int)child->value, spell_time(longest).text),
                             g_strdup(FULL_PIPE_REMEDY));
}

void find_waiting_trouble(const Evidence *evidence) {
    find_full_pipe(evidence);
    g_autoptr(Spans) spans = spans_of(evidence->source);
    find_pool(evidence, spans);
    g_autoptr(GPtrArray) peers = peers_of(evidence->source);
    if (!peers)
        return;
    spans_split(spans, evidence->source->recording);
    size_t found = 0;
    for (guint i = 0; i < MIN(peers->len, PEERS_TRIED) && found < MOST_SLOW_PEERS; i++)
        found += find_nagle(evidence, spans, peers->pdata[i]) ||
                 find_slow_peer(evidence, spans, peers->pdata[i]);
}
