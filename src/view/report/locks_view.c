#include "view/report/locks_view.h"

#include "analysis/threads/locks.h"
#include "export/json.h"
#include "profile/amounts.h"
#include "view/terminal.h"

#define SHOWN_FRAMES 4

// From its function outwards, then what that was in the middle of.
static char *describe_place(const LockPlace *place) {
    GString *text = g_string_new(NULL);
    guint first = 0;
    g_ptr_array_find(place->stack, place->function, &first);
    for (guint i = first; i < MIN(place->stack->len, first + SHOWN_FRAMES); i++)
        g_string_append_printf(text, "%s%s", i > first ? " < " : "",
                               or_empty(place->stack->pdata[i]));
    if (first > 0)
        g_string_append_printf(text, ", in %s", or_empty(place->stack->pdata[0]));
    return g_string_free(text, false);
}

static void print_lock(const Lock *lock) {
    g_autofree char *waiter = describe_place(&lock->waiter);
    screen_row();
    int used =
        printf("%10s %8.1f %8s  %-10s  ", spell_time(lock->waiting_time).text, lock->mean_queue,
               spell_count(lock->longest_queue).text, lock_kind_name(lock->kind));
    print_name((size_t)used, waiter, NULL);
    if (!lock->holder.stack)
        return;
    g_autofree char *holder = describe_place(&lock->holder);
    print_name((size_t)printf("%*s", used, "held by  "), holder, NULL);
}

void locks_print(const Source *source, size_t limit) {
    g_autoptr(Locks) locks = locks_of(source);
    if (locks->locks->len > 0) {
        print_heading("Locks, by the time that threads waited for them");
        print_styled(STYLE_FAINT, "%10s %8s %8s  %-10s  %s", "waited", "queue", "longest", "kind",
                     "waiters");
        putchar('\n');
    }
    for (guint i = 0; i < MIN(locks->locks->len, limit); i++)
        print_lock(&g_array_index(locks->locks, Lock, i));
    for (guint i = 0; i < MIN(locks->transactions->len, limit); i++) {
        const Transaction *transaction = &g_array_index(locks->transactions, Transaction, i);
        if (transaction->doomed_time == 0)
            break;
        if (i == 0)
            print_heading("STM transactions that had to start again, since a TVar had changed");
        screen_row();
        g_autofree char *note = g_strdup_printf(
            "%.0f%% of its %s", percent_of(transaction->doomed_time, transaction->time),
            spell_time(transaction->time).text);
        print_name((size_t)printf("%10s wasted  ", spell_time(transaction->doomed_time).text),
                   transaction->place.function ? transaction->place.function : "(unknown)", note);
    }
}

static json_t *place_json(const LockPlace *place) {
    return place->stack ? json_pack("{so so}", "function", json_text(place->function), "stack",
                                    json_texts(place->stack))
                        : json_null();
}

static json_t *lock_json(const Lock *lock) {
    static const char *const kinds[LOCK_KIND_COUNT] = {"mvar", "tvar", "blackhole"};
    return json_pack("{ss so so sf so so so so sb}", "kind", kinds[lock->kind], "waiting_time",
                     json_count(lock->waiting_time), "held_time", json_count(lock->held_time),
                     "mean_queue", lock->mean_queue, "longest_queue",
                     json_count(lock->longest_queue), "threads", json_count(lock->threads),
                     "waiter", place_json(&lock->waiter), "holder", place_json(&lock->holder),
                     "convoy", lock->is_convoy);
}

json_t *locks_json(const Source *source) {
    Source wall;
    if (!source_find_event(source, EVENT_WALL, &wall))
        return json_null();
    g_autoptr(Locks) locks = locks_of(source);
    json_t *contended = json_array();
    for (guint i = 0; i < locks->locks->len; i++)
        json_array_append_new(contended, lock_json(&g_array_index(locks->locks, Lock, i)));
    json_t *transactions = json_array();
    FOR_EACH_ELEMENT (const Transaction, transaction, locks->transactions)
        json_add(transactions, "{so so so sb}", "place", place_json(&transaction->place), "time",
                 json_count(transaction->time), "doomed_time", json_count(transaction->doomed_time),
                 "starved", transaction->is_starved);
    const ThreadGrowth *threads = &locks->threads;
    return json_pack("{so so s{so so so sb}}", "contended", contended, "transactions", transactions,
                     "threads", "first", json_count(threads->first), "last",
                     json_count(threads->last), "finished", json_count(threads->finished), "leak",
                     threads->is_leak);
}
