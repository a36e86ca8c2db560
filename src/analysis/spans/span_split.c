// Where the time of spans went. Their lengths, the time for which requests lay unread, the waits of
// -e io and the collector's pauses are exact. Wall samples of each span's thread share out the
// rest.
#include "analysis/spans/spans.h"

#include "profile/io_frames.h"
#include "profile/tally.h"

// What is left of the time if no wall sample fell in it.
#define UNEXPLAINED "not sampled"

// Of a label, or of one slow span.
typedef struct {
    uint64_t total;
    uint64_t unread;
    uint64_t collecting;
    uint64_t runnable; // after waits
    uint64_t sampled;
    GHashTable *peers;   // these three are tallies by the name of a part
    GHashTable *waits;   // how many
    GHashTable *weights; // of samples
} Account;

// An account that a span adds to, and how many times.
typedef struct {
    Account *account;
    uint64_t factor;
} Share;

typedef struct {
    const Spans *spans;
    GHashTable *pauses; // by process, a GArray of GcPause; empty unless all pauses are known
    Account *accounts;  // of the labels by rank, and then of the slowest
    GArray *found;
    bool is_of_cpu; // the samples are, so they tell only how much was running
    bool has_waits; // the recording has -e io
} Split;

static bool has_every_pause(const Recording *recording) {
    for (guint i = 0; recording->pauses->len == 0 && i < recording->metrics->len; i++) {
        if (recording_gap_length(&g_array_index(recording->metrics, MetricSet, i), EVENT_GC) > 0)
            return false;
    }
    return true;
}

// The thread that a collection waits for is not paused meanwhile.
static uint64_t time_paused(const Split *split, const Span *span, uint64_t from, uint64_t to) {
    const GArray *pauses = from < to ? g_hash_table_lookup(split->pauses, span->process) : NULL;
    uint64_t total = 0;
    for (size_t i = pauses ? count_at_or_below(pauses, to) : 0; i-- > 0;) {
        const GcPause *pause = &g_array_index(pauses, GcPause, i);
        if (pause->end <= from)
            break;
        uint64_t start =
            pause->start + (pause->awaited_thread == span->haskell_thread ? pause->waiting : 0);
        total += MAX(MIN(pause->end, to), MAX(start, from)) - MAX(start, from);
    }
    return total;
}

// Returns how many it has, of at most two.
static size_t shares_of(const Split *split, const Span *span, Share out[2]) {
    const Spans *spans = split->spans;
    size_t count = 0;
    if (span->extent == SPAN_WHOLE)
        out[count++] = (Share){&split->accounts[spans_label_of(spans, span)->rank], span->stride};
    for (guint i = spans->slowest->len; i-- > 0;) {
        const Span *slow = &g_array_index(spans->slowest, SlowSpan, i).span;
        if (slow->length > span->length)
            break;
        if (count < 2 && slow->length == span->length && slow->start == span->start &&
            slow->name == span->name && slow->haskell_thread == span->haskell_thread)
            out[count++] = (Share){&split->accounts[spans->labels->len + i], 1};
    }
    return count;
}

#define FOR_EACH_SHARE(share, split, span)                                                         \
    for (Share share##s[2], *(share) = share##s,                                                   \
                            *share##_end = share##s + shares_of(split, span, share##s);            \
         (share) < share##_end; (share)++)

static void add_span(const Split *split, const Span *span) {
    FOR_EACH_SHARE (share, split, span) {
        uint64_t while_unread = time_paused(split, span, span_arrived(span), span->start);
        share->account->total += share->factor * span->length;
        share->account->unread += share->factor * (span->unread - while_unread);
        share->account->collecting +=
            share->factor *
            (while_unread + time_paused(split, span, span->start, span_answered(span)));
    }
}

// A pause does not delay a thread whose peer has yet to answer. `from` is where the thread's
// earlier waits have left off.
static void add_wait(const Split *split, const Span *wait, uint64_t from) {
    Sample at = {from, .event = MAX_EVENTS, .process = wait->process,
                 .haskell_thread = wait->haskell_thread};
    spans_at(split->spans, &at, split->found);
    FOR_EACH_ELEMENT (const Span, span, split->found) {
        uint64_t end = CLAMP(span_answered(span), from, wait->end);
        uint64_t ready = CLAMP(span_answered(wait), from, end);
        FOR_EACH_SHARE (share, split, span) {
            Account *account = share->account;
            // Waits outside requests are taken at random, and are of no one span.
            uint64_t factor = share->factor * wait->stride / span->stride;
            if (wait->stride != span->stride &&
                account >= split->accounts + split->spans->labels->len)
                continue;
            tally_add(account->peers, wait->name->text, factor * (ready - from));
            tally_add(account->waits, wait->name->text, wait->length > 1 ? factor : 0);
            account->collecting -=
                MIN(account->collecting, factor * time_paused(split, span, from, ready));
            account->runnable += factor * (end - ready - time_paused(split, span, ready, end));
        }
    }
}

static void add_waits(const Split *split) {
    const SpanStore *waits = split->spans->index->waits;
    Span furthest = {0};
    for (uint64_t i = 0; i < span_store_count(waits); i++) {
        Span wait = span_store_at(waits, i);
        bool follows =
            wait.haskell_thread == furthest.haskell_thread && wait.process == furthest.process;
        uint64_t from = MAX(wait.start, follows ? furthest.end : 0);
        if (from >= wait.end)
            continue;
        add_wait(split, &wait, from);
        furthest = wait;
    }
}

// A waiting thread's stack ends in a frame such as [waiting: MVar] or [runnable].
Text span_part_of(const Sample *sample) {
    if (sample->activity != ACTIVITY_WAITING)
        return text_new(sample->activity == ACTIVITY_GC ? PART_COLLECTING : PART_RUNNING);
    const char *leaf = location_innermost(sample->stack[sample->depth - 1])->name;
    return leaf[0] == '[' ? text_unbracketed(leaf) : text_new("waiting");
}

static void add_sample(void *context, const Sample *sample) {
    const Split *split = context;
    span_store_find(split->spans->index->waits, sample->process, sample->haskell_thread,
                    sample->time, g_array_set_size(split->found, 0));
    // A listing takes a while, in which a thread may finish its request and wait for the next. A
    // true wait for a client is among those of -e io.
    Text leaf = location_innermost(sample->stack[sample->depth - 1])->name;
    if (split->found->len > 0 ||
        (split->has_waits && strcmp(leaf, FRAME_WAITING_PREFIX PEER_NAME_CLIENT "]") == 0))
        return;
    spans_at(split->spans, sample, split->found);
    FOR_EACH_ELEMENT (const Span, span, split->found) {
        bool is_counted_exactly = g_hash_table_contains(split->pauses, span->process) &&
                                  (sample->activity == ACTIVITY_GC ||
                                   time_paused(split, span, sample->time, sample->time + 1) > 0);
        if (!span->haskell_thread || is_counted_exactly || sample->time >= span_answered(span))
            continue;
        g_auto(Text) part = span_part_of(sample);
        FOR_EACH_SHARE (share, split, span) {
            tally_add(share->account->weights, part, share->factor * sample->weight);
            share->account->sampled += share->factor * sample->weight;
        }
    }
}

static int compare_parts(const void *left, const void *right) {
    const SpanPart *a = left;
    const SpanPart *b = right;
    return a->time != b->time ? COMPARE(b->time, a->time) : strcmp(a->name, b->name);
}

// Takes it from `*left`.
static void add_part(GArray *parts, const char *name, uint64_t time, uint64_t waits,
                     uint64_t *left) {
    time = MIN(time, *left);
    *left -= time;
    if (time > 0)
        g_array_append_vals(parts, &(SpanPart){text_new(name), time, waits}, 1);
}

// A part may have both an exact time and a sampled one.
static void merge_parts(GArray *parts) {
    g_autoptr(GHashTable) firsts = g_hash_table_new(NULL, NULL);
    FOR_EACH_ELEMENT (SpanPart, part, parts) {
        SpanPart *first = g_hash_table_lookup(firsts, part->name);
        if (!first) {
            g_hash_table_insert(firsts, (void *)part->name, part);
            continue;
        }
        first->time += part->time;
        part->time = 0;
    }
    g_array_sort(parts, compare_parts);
    while (parts->len > 0 && g_array_index(parts, SpanPart, parts->len - 1).time == 0)
        g_array_set_size(parts, parts->len - 1);
}

// `total` differs from the account's where only some requests were timed. The parts go in order of
// name, so that the rounding is the same in every run.
static void set_parts(const Split *split, GArray *parts, const Account *account, uint64_t total) {
    uint64_t left = total;
    uint64_t own = account->total;
    g_array_set_size(parts, 0);
    add_part(parts, PART_UNREAD, scaled(account->unread, total, own), 0, &left);
    g_autoptr(GList) peers = tally_names(account->peers);
    for (const GList *at = peers; at; at = at->next)
        add_part(parts, at->data, scaled(tally_of(account->peers, at->data), total, own),
                 scaled(tally_of(account->waits, at->data), total, own), &left);
    add_part(parts, PART_COLLECTING, scaled(account->collecting, total, own), 0, &left);
    add_part(parts, PART_RUNNABLE, scaled(account->runnable, total, own), 0, &left);
    uint64_t weight_left = account->sampled;
    g_autoptr(GList) names = tally_names(account->weights);
    for (const GList *at = names; at; at = at->next) {
        uint64_t weight = tally_of(account->weights, at->data);
        add_part(parts, at->data,
                 split->is_of_cpu ? scaled(weight, total, own) : scaled(left, weight, weight_left),
                 0, &left);
        weight_left -= weight;
    }
    add_part(parts, UNEXPLAINED, left, 0, &left);
    merge_parts(parts);
}

static void fill_accounts(Split *split, Recording *recording) {
    const SpanStore *store = split->spans->index->spans;
    for (uint64_t i = 0; i < span_store_count(store); i++) {
        Span span = span_store_at(store, i);
        if (span_is_chosen(&split->spans->choice, &span))
            add_span(split, &span);
    }
    add_waits(split);
    uint32_t event = profile_info_find(&recording->info, split->is_of_cpu ? EVENT_CPU : EVENT_WALL);
    if (event < recording->info.event_count)
        recording_replay(recording, event, &(Sink){split, add_sample});
}

void spans_split(Spans *spans, Recording *recording) {
    g_autoptr(GHashTable) pauses = groups_create();
    if (spans->labels->len > 0 && has_every_pause(recording)) {
        const GArray *all = recording_pauses(recording);
        FOR_EACH_ELEMENT (const GcPause, pause, all)
            g_array_append_vals(groups_at(pauses, pause->process, sizeof *pause), pause, 1);
    }
    const ProfileInfo *info = &recording->info;
    bool has_wall = profile_info_find(info, EVENT_WALL) < info->event_count;
    if (spans->labels->len == 0 || (!has_wall && g_hash_table_size(pauses) == 0 &&
                                    spans->index->requests_event >= info->event_count &&
                                    !span_store_count(spans->index->waits)))
        return;
    size_t count = spans->labels->len + spans->slowest->len;
    g_autofree Account *accounts = g_new(Account, count);
    for (size_t i = 0; i < count; i++)
        accounts[i] = (Account){.peers = tally_create(), tally_create(), tally_create()};
    g_autoptr(GArray) found = ARRAY_OF(Span, NULL);
    Split split = {spans, pauses,    accounts,
                   found, !has_wall, profile_info_find(info, EVENT_IO) < info->event_count};
    fill_accounts(&split, recording);
    const Account *next = accounts;
    FOR_EACH (const SpanLabel *, label, spans->labels)
        set_parts(&split, label->parts, next++, label->lengths.total);
    FOR_EACH_ELEMENT (const SlowSpan, slow, spans->slowest)
        set_parts(&split, slow->parts, next++, slow->span.length);
    for (size_t i = 0; i < count; i++) {
        g_hash_table_unref(accounts[i].peers);
        g_hash_table_unref(accounts[i].waits);
        g_hash_table_unref(accounts[i].weights);
    }
}
