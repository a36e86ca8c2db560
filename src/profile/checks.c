// A total is read now and then. The samples between its first reading and its last are held against
// its growth, so those that come before the next reading wait for that.
#include "profile/checks.h"

#include "profile/amounts.h"
#include "profile/event_traits.h"
#include "profile/runtime_totals.h"

#include <math.h>

// The two are read at slightly different moments, and by different clocks.
#define TOLERATED_SHARE 0.05
#define STANDARD_ERRORS 4
// A process whose totals are never read must not fill our memory.
#define MAX_WAITING_SAMPLES 100000
#define MAX_UNREAD_SAMPLES 1000
#define MAX_PROCESSES 10000

typedef struct {
    uint64_t time;
    uint64_t weight;
} Waiting;

// One event of one process.
typedef struct {
    bool has_reading;
    uint64_t first_time;
    uint64_t last_time;
    uint64_t last_value;
    GArray *waiting;
} Ledger;

struct Checker {
    const ProfileInfo *info;
    uint32_t known_events;
    EventTotal totals[MAX_EVENTS];
    GHashTable *ledgers; // by process and event
    Checks checks;
};

static void ledger_destroy(void *ledger) {
    g_array_unref(((Ledger *)ledger)->waiting);
    g_free(ledger);
}

Checker *checker_create(const ProfileInfo *info) {
    Checker *checker = g_new(Checker, 1);
    *checker = (Checker){info, .ledgers = g_hash_table_new_full(NULL, NULL, NULL, ledger_destroy)};
    return checker;
}

void checker_destroy(Checker *checker) {
    if (!checker)
        return;
    g_hash_table_unref(checker->ledgers);
    g_free(checker);
}

static EventTotal total_at(Checker *checker, uint32_t event) {
    for (; checker->known_events < checker->info->event_count; checker->known_events++)
        checker->totals[checker->known_events] =
            event_traits(&checker->info->events[checker->known_events])->total;
    return event < checker->known_events ? checker->totals[event] : TOTAL_NONE;
}

static Ledger *ledger_of(Checker *checker, uint32_t process, uint32_t event) {
    void *key = as_key((uint64_t)process * MAX_EVENTS + event);
    Ledger *ledger = g_hash_table_lookup(checker->ledgers, key);
    if (!ledger) {
        if (g_hash_table_size(checker->ledgers) >= MAX_PROCESSES)
            checker_restart(checker);
        ledger = g_new(Ledger, 1);
        *ledger = (Ledger){.waiting = g_array_new(false, false, sizeof(Waiting))};
        g_hash_table_insert(checker->ledgers, key, ledger);
    }
    return ledger;
}

void checker_add_sample(Checker *checker, uint32_t process, const Sample *sample) {
    EventTotal total = total_at(checker, sample->event);
    if (total == TOTAL_NONE || (total == TOTAL_COLLECTIONS && sample->activity != ACTIVITY_GC))
        return;
    Check *check = &checker->checks.by_event[sample->event];
    if (total == TOTAL_HITS) {
        check->recorded += sample->weight;
        return;
    }
    Ledger *ledger = ledger_of(checker, process, sample->event);
    Waiting own = {sample->time, total == TOTAL_COLLECTIONS ? 1 : sample->weight};
    if (ledger->has_reading && own.time <= ledger->last_time) {
        check->recorded += own.time >= ledger->first_time ? own.weight : 0;
    } else if (!ledger->has_reading && ledger->waiting->len == MAX_UNREAD_SAMPLES) {
        // A first reading mostly lies before them all or after them all, so one can stand for them.
        FOR_EACH_ELEMENT (const Waiting, earlier, ledger->waiting)
            own.weight += earlier->weight;
        g_array_set_size(ledger->waiting, 0);
        g_array_append_val(ledger->waiting, own);
    } else if (ledger->waiting->len < MAX_WAITING_SAMPLES) {
        g_array_append_val(ledger->waiting, own);
    } else {
        g_array_index(ledger->waiting, Waiting, ledger->waiting->len - 1).weight += own.weight;
    }
}

// `first` is the time of the earliest samples that growth from this reading would include.
static void add_reading(Checker *checker, uint32_t process, uint32_t event, uint64_t time,
                        uint64_t first, uint64_t value) {
    Ledger *ledger = ledger_of(checker, process, event);
    Check *check = &checker->checks.by_event[event];
    if (ledger->has_reading) {
        uint64_t growth = value - MIN(value, ledger->last_value);
        check->is_known = true;
        check->expected += growth;
        // A timer catches a process in proportion to its time, and each catch weighs a period.
        check->variance += (double)growth * (double)checker->info->events[event].period;
    } else {
        ledger->first_time = first;
    }
    ledger->has_reading = true;
    ledger->last_time = MAX(ledger->last_time, time);
    ledger->last_value = MAX(ledger->last_value, value);
    guint kept = 0;
    FOR_EACH_ELEMENT (const Waiting, own, ledger->waiting) {
        if (own->time > time)
            g_array_index(ledger->waiting, Waiting, kept++) = *own;
        else if (own->time >= ledger->first_time)
            check->recorded += own->weight;
    }
    g_array_set_size(ledger->waiting, kept);
}

void checker_add_figures(Checker *checker, const RuntimeFigures *figures) {
    RuntimeTotals own = runtime_totals_between(&(RuntimeFigures){0}, figures);
    for (uint32_t event = 0; event < checker->info->event_count; event++) {
        EventTotal total = total_at(checker, event);
        uint64_t value = total == TOTAL_CPU     ? own.values[FIGURE_CPU_TIME]
                         : total == TOTAL_BYTES ? own.values[FIGURE_ALLOCATED_BYTES]
                                                : runtime_collection_count(&own);
        if (total == TOTAL_CPU || total == TOTAL_BYTES || total == TOTAL_COLLECTIONS)
            add_reading(checker, figures->process->id, event, figures->time, figures->time, value);
    }
}

// A listing's samples stand for the time before it.
void checker_add_metrics(Checker *checker, const MetricSet *metrics) {
    const Metric *time = g_strcmp0(metrics->topic, TOPIC_THREADS) == 0
                             ? metric_set_find(metrics, METRIC_THREAD_TIME)
                             : NULL;
    for (uint32_t event = 0; event < checker->info->event_count; event++) {
        if (time && total_at(checker, event) == TOTAL_THREADS)
            add_reading(checker, metrics->process->id, event, metrics->time, metrics->time + 1,
                        time->value);
    }
}

// Bytes that no watchpoint has caught yet are given to later hits. So samples after the last
// reading may stand for bytes before it.
static void settle_late_bytes(void *key, void *ledger, void *context) {
    Checker *checker = context;
    uint32_t event = (uint32_t)(GPOINTER_TO_SIZE(key) % MAX_EVENTS);
    Check *check = &checker->checks.by_event[event];
    if (total_at(checker, event) != TOTAL_BYTES || !((Ledger *)ledger)->has_reading)
        return;
    FOR_EACH_ELEMENT (Waiting, own, ((Ledger *)ledger)->waiting) {
        uint64_t part = MIN(own->weight, check->expected - MIN(check->expected, check->recorded));
        check->recorded += part;
        own->weight -= part;
    }
}

Checks checker_take(Checker *checker, const Losses *lost) {
    g_hash_table_foreach(checker->ledgers, settle_late_bytes, checker);
    Checks checks = checker->checks;
    checker->checks = (Checks){0};
    for (uint32_t event = 0; event < checker->info->event_count; event++) {
        Check *check = &checks.by_event[event];
        if (total_at(checker, event) == TOTAL_HITS)
            *check = (Check){true, check->recorded, check->recorded + lost->by_event[event]};
    }
    return checks;
}

void checker_restart(Checker *checker) {
    g_hash_table_remove_all(checker->ledgers);
}

void checks_add(Checks *sum, const Checks *more) {
    for (size_t i = 0; i < MAX_EVENTS; i++) {
        Check *own = &sum->by_event[i];
        const Check *other = &more->by_event[i];
        *own = (Check){own->is_known || other->is_known, own->recorded + other->recorded,
                       own->expected + other->expected, own->variance + other->variance};
    }
}

const char *check_source(const EventInfo *event) {
    static const char *const sources[] = {[TOTAL_CPU] = "the kernel's CPU time",
                                          [TOTAL_BYTES] = "the runtime's count of bytes",
                                          [TOTAL_THREADS] = "threads times seconds",
                                          [TOTAL_COLLECTIONS] =
                                              "the runtime's count of collections",
                                          [TOTAL_HITS] = "the probe's hits"};
    return sources[event_traits(event)->total];
}

// By how much more is expected than was recorded or is known to be lost; 0 if that may be chance.
static double significant_gap(const Check *check, const EventInfo *event, uint64_t lost) {
    EventTotal total = event_traits(event)->total;
    double gap = (double)check->expected - (double)check->recorded;
    gap -=
        CLAMP(gap, 0,
              (double)lost *
                  (total == TOTAL_HITS || total == TOTAL_COLLECTIONS ? 1 : (double)event->period));
    // A collection, or a sample's worth of time or bytes, may lie astride either end.
    double edges = total == TOTAL_COLLECTIONS ? 2
                   : total == TOTAL_BYTES     ? 4 * MIB
                                              : 2 * (double)event->period;
    double chance = STANDARD_ERRORS * sqrt(check->variance) + edges;
    return check->is_known && fabs(gap) > TOLERATED_SHARE * (double)check->expected + chance ? gap
                                                                                             : 0;
}

uint64_t check_shortfall(const Check *check, const EventInfo *event, uint64_t lost) {
    return event_traits(event)->total == TOTAL_COLLECTIONS
               ? 0
               : (uint64_t)MAX(significant_gap(check, event, lost), 0);
}

char *check_describe(const Check *check, const EventInfo *event, uint64_t lost) {
    double gap = significant_gap(check, event, lost);
    if (gap == 0)
        return NULL;
    if (event_traits(event)->total == TOTAL_COLLECTIONS)
        return g_strdup_printf("The runtime counted %s collections, and %s were timed.",
                               spell_count(check->expected).text,
                               spell_count(check->recorded).text);
    return g_strdup_printf(
        "The samples of %s add up to %s, but by %s they should be %s. %s", event->name,
        spell_weight(check->recorded, event->unit).text, check_source(event),
        spell_weight(check->expected, event->unit).text,
        gap > 0 ? "What is missing counts as " FRAME_NOT_SAMPLED ", and may be in any function."
                : "So their figures are too high, though their shares may be right.");
}
