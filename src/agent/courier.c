#include "agent/courier.h"

#include "base/clock.h"
#include "base/log.h"
#include "profile/amounts.h"

#define MAX_QUEUED_BYTES (32 * MIB)
#define FIRST_PAUSE (500 * MILLISECOND)
#define LONGEST_PAUSE (30 * SECOND)
// The fault may be the request's own. It then lets the others go first, and if they get through
// while it fails in a second turn too, it is given up.
#define TRIES_IN_A_TURN 6

typedef struct {
    char *query;
    GBytes *body;
    unsigned tries;
    uint64_t delivered_before; // by the courier, at its first try
} Request;

struct Courier {
    HttpSettings settings;
    bool (*retries)(long status);
    GThread *thread;
    atomic_bool is_cancelled;
    uint64_t pause;
    char *last_problem; // NULL while all is well

    GMutex lock; // for the rest
    GCond changed;
    GQueue waiting;
    size_t waiting_bytes;
    bool holds_one;
    bool hurries;
    uint64_t delivered;
    uint64_t refused;
    uint64_t dropped;
};

static void request_destroy(void *pointer) {
    Request *request = pointer;
    g_free(request->query);
    g_bytes_unref(request->body);
    g_free(request);
}

static size_t size_of(const Request *request) {
    return g_bytes_get_size(request->body) + KIB;
}

// NULL once it is cancelled.
static Request *wait_for_request(Courier *courier) {
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&courier->lock);
    while (!courier->is_cancelled && courier->waiting.length == 0)
        g_cond_wait(&courier->changed, &courier->lock);
    if (courier->is_cancelled)
        return NULL;
    courier->holds_one = true;
    courier->waiting_bytes -= size_of(g_queue_peek_head(&courier->waiting));
    return g_queue_pop_head(&courier->waiting);
}

// The pause is spread at random, so that a fleet does not come back all at once.
static void back_off(Courier *courier, uint64_t pause, uint64_t asked) {
    uint64_t start = clock_now();
    pause = (uint64_t)((double)pause * g_random_double_range(0.5, 1));
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&courier->lock);
    for (bool is_early = true; is_early && !courier->is_cancelled;) {
        uint64_t end = start + MAX(asked, courier->hurries ? MIN(pause, FIRST_PAUSE) : pause);
        is_early =
            g_cond_wait_until(&courier->changed, &courier->lock, (gint64)(end / MICROSECOND));
    }
}

// Each change is told once.
static void report(Courier *courier, const char *problem, bool will_retry) {
    if (g_strcmp0(problem, courier->last_problem) == 0 || courier->is_cancelled)
        return;
    if (!problem)
        log_notice("%s takes profiles again", courier->settings.url);
    else
        log_notice("cannot deliver to %s: %s; %s", courier->settings.url, problem,
                   will_retry
                       ? "profiles are kept, and it is tried again"
                       : "a refused profile is not sent again, so check the URL and credentials");
    g_free(courier->last_problem);
    courier->last_problem = g_strdup(problem);
}

// Counts the request, or puts it back in the queue.
static void settle(Courier *courier, Request *request, bool is_taken, bool will_retry) {
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&courier->lock);
    courier->holds_one = false;
    if (request->tries++ == 0)
        request->delivered_before = courier->delivered;
    bool ends_turn = request->tries % TRIES_IN_A_TURN == 0;
    if (!will_retry || (ends_turn && courier->delivered > request->delivered_before)) {
        ++*(is_taken ? &courier->delivered : &courier->refused);
        request_destroy(request);
        return;
    }
    courier->waiting_bytes += size_of(request);
    (ends_turn ? g_queue_push_tail : g_queue_push_head)(&courier->waiting, request);
}

static void try_once(Courier *courier, HttpClient *client, Request *request) {
    HttpOutcome outcome = http_post(client, request->query, request->body);
    bool is_taken = outcome.status / 100 == 2;
    bool will_retry = outcome.status == 0 || courier->retries(outcome.status);
    report(courier, is_taken ? NULL : outcome.problem, will_retry);
    settle(courier, request, is_taken, will_retry);
    courier->pause = will_retry ? CLAMP(2 * courier->pause, FIRST_PAUSE, LONGEST_PAUSE) : 0;
    if (will_retry)
        back_off(courier, courier->pause, outcome.retry_after);
}

static void *run(void *context) {
    Courier *courier = context;
    HttpClient *client = http_client_create(&courier->settings, &courier->is_cancelled);
    for (Request *request; (request = wait_for_request(courier));)
        try_once(courier, client, request);
    http_client_destroy(client);
    return NULL;
}

Courier *courier_create(HttpSettings *settings, bool (*retries)(long status)) {
    Courier *courier = g_new0(Courier, 1);
    courier->settings = *settings;
    *settings = (HttpSettings){0};
    courier->retries = retries;
    courier->thread = g_thread_new("courier", run, courier);
    return courier;
}

void courier_destroy(Courier *courier) {
    courier->is_cancelled = true;
    courier_hurry(courier);
    g_thread_join(courier->thread);
    courier->dropped += courier->waiting.length;
    if (courier->delivered + courier->refused + courier->dropped > 0)
        log_notice("%s: %s profile%s delivered, %s refused, %s dropped", courier->settings.url,
                   spell_count(courier->delivered).text, plural(courier->delivered),
                   spell_count(courier->refused).text, spell_count(courier->dropped).text);
    g_queue_clear_full(&courier->waiting, request_destroy);
    http_settings_clear(&courier->settings);
    g_free(courier->last_problem);
    g_free(courier);
}

void courier_send(Courier *courier, char *query, GBytes *body) {
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&courier->lock);
    Request *request = g_new0(Request, 1);
    request->query = query;
    request->body = body;
    g_queue_push_tail(&courier->waiting, request);
    courier->waiting_bytes += size_of(request);
    while (courier->waiting_bytes > MAX_QUEUED_BYTES && courier->waiting.length > 1) {
        courier->waiting_bytes -= size_of(g_queue_peek_head(&courier->waiting));
        request_destroy(g_queue_pop_head(&courier->waiting));
        uint64_t dropped = ++courier->dropped;
        if ((dropped & (dropped - 1)) == 0) // ever more rarely
            log_notice("the queue for %s is full: %s of its oldest profiles dropped so far",
                       courier->settings.url, spell_count(dropped).text);
    }
    g_cond_signal(&courier->changed);
}

void courier_hurry(Courier *courier) {
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&courier->lock);
    courier->hurries = true;
    g_cond_signal(&courier->changed);
}

bool courier_has_failed(Courier *courier) {
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&courier->lock);
    return courier->delivered == 0 &&
           (courier->holds_one || courier->waiting.length + courier->refused > 0);
}

bool courier_is_busy(Courier *courier) {
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&courier->lock);
    return courier->holds_one || courier->waiting.length > 0;
}
