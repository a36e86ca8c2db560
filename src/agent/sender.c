#include "agent/sender.h"

#include "base/clock.h"
#include "base/log.h"
#include "profile/amounts.h"

#define MAX_QUEUED_BYTES (32 * MIB)
#define FIRST_PAUSE (500 * MILLISECOND)
#define LONGEST_PAUSE (30 * SECOND)
// A request may fail for a fault of its own, and must not hold up the rest for ever. After this
// many tries it goes to the back of the queue. If others get through, and it fails as often again,
// it is given up.
#define TRIES_IN_A_TURN 6

typedef struct {
    char *query;
    GBytes *body;
    unsigned tries;
    uint64_t delivered_before; // by the sender, at its first try
} Request;

struct RequestSender {
    HttpSettings settings;
    AnswerReader *read_answer;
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
static Request *wait_for_request(RequestSender *sender) {
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&sender->lock);
    while (!sender->is_cancelled && sender->waiting.length == 0)
        g_cond_wait(&sender->changed, &sender->lock);
    if (sender->is_cancelled)
        return NULL;
    sender->holds_one = true;
    sender->waiting_bytes -= size_of(g_queue_peek_head(&sender->waiting));
    return g_queue_pop_head(&sender->waiting);
}

// The pause is spread at random, so that a fleet does not come back all at once.
static void back_off(RequestSender *sender, uint64_t pause, uint64_t asked) {
    uint64_t start = clock_now();
    pause = (uint64_t)((double)pause * g_random_double_range(0.5, 1));
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&sender->lock);
    for (bool is_early = true; is_early && !sender->is_cancelled;) {
        uint64_t end = start + MAX(asked, sender->hurries ? MIN(pause, FIRST_PAUSE) : pause);
        is_early = g_cond_wait_until(&sender->changed, &sender->lock, (gint64)(end / MICROSECOND));
    }
}

// Each change is told once.
static void report(RequestSender *sender, const HttpOutcome *outcome, AnswerMeaning meaning) {
    static const char *const advice[] = {
        [ANSWER_REJECTED] = "they are not sent again, so look in the server's log for its reason",
        [ANSWER_REFUSED] = "a refused profile is not sent again, so check the URL and credentials",
        [ANSWER_TRY_AGAIN] = "profiles are kept, and it is tried again"};
    const char *problem = meaning == ANSWER_TAKEN      ? NULL
                          : meaning == ANSWER_REJECTED ? "it answers that it has rejected profiles"
                                                       : outcome->problem;
    if (g_strcmp0(problem, sender->last_problem) == 0 || sender->is_cancelled)
        return;
    if (!problem)
        log_notice("%s takes profiles again", sender->settings.url);
    else
        log_notice("cannot deliver to %s: %s; %s", sender->settings.url, problem, advice[meaning]);
    g_free(sender->last_problem);
    sender->last_problem = g_strdup(problem);
}

// Counts the request, or puts it back in the queue.
static void settle(RequestSender *sender, Request *request, bool is_taken, bool will_retry) {
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&sender->lock);
    sender->holds_one = false;
    if (request->tries++ == 0)
        request->delivered_before = sender->delivered;
    bool ends_turn = request->tries % TRIES_IN_A_TURN == 0;
    if (!will_retry || (ends_turn && sender->delivered > request->delivered_before)) {
        ++*(is_taken ? &sender->delivered : &sender->refused);
        request_destroy(request);
        return;
    }
    sender->waiting_bytes += size_of(request);
    (ends_turn ? g_queue_push_tail : g_queue_push_head)(&sender->waiting, request);
}

static void try_once(RequestSender *sender, HttpClient *client, Request *request) {
    HttpOutcome outcome = http_post(client, request->query, request->body);
    AnswerMeaning meaning = outcome.status ? sender->read_answer(&outcome) : ANSWER_TRY_AGAIN;
    bool will_retry = meaning == ANSWER_TRY_AGAIN;
    report(sender, &outcome, meaning);
    settle(sender, request, meaning == ANSWER_TAKEN, will_retry);
    sender->pause = will_retry ? CLAMP(2 * sender->pause, FIRST_PAUSE, LONGEST_PAUSE) : 0;
    if (will_retry)
        back_off(sender, sender->pause, outcome.retry_after);
}

static void *run(void *context) {
    RequestSender *sender = context;
    HttpClient *client = http_client_create(&sender->settings, &sender->is_cancelled);
    for (Request *request; (request = wait_for_request(sender));)
        try_once(sender, client, request);
    http_client_destroy(client);
    return NULL;
}

RequestSender *sender_create(HttpSettings *settings, AnswerReader *read_answer) {
    RequestSender *sender = g_new0(RequestSender, 1);
    sender->settings = *settings;
    *settings = (HttpSettings){0};
    sender->read_answer = read_answer;
    sender->thread = g_thread_new("sender", run, sender);
    return sender;
}

void sender_destroy(RequestSender *sender) {
    sender->is_cancelled = true;
    sender_hurry(sender);
    g_thread_join(sender->thread);
    sender->dropped += sender->waiting.length;
    if (sender->delivered + sender->refused + sender->dropped > 0)
        log_notice("%s: %s profile%s delivered, %s refused, %s dropped", sender->settings.url,
                   spell_count(sender->delivered).text, plural(sender->delivered),
                   spell_count(sender->refused).text, spell_count(sender->dropped).text);
    g_queue_clear_full(&sender->waiting, request_destroy);
    http_settings_clear(&sender->settings);
    g_free(sender->last_problem);
    g_free(sender);
}

void sender_send(RequestSender *sender, char *query, GBytes *body) {
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&sender->lock);
    Request *request = g_new0(Request, 1);
    request->query = query;
    request->body = body;
    g_queue_push_tail(&sender->waiting, request);
    sender->waiting_bytes += size_of(request);
    while (sender->waiting_bytes > MAX_QUEUED_BYTES && sender->waiting.length > 1) {
        sender->waiting_bytes -= size_of(g_queue_peek_head(&sender->waiting));
        request_destroy(g_queue_pop_head(&sender->waiting));
        uint64_t dropped = ++sender->dropped;
        if ((dropped & (dropped - 1)) == 0) // ever more rarely
            log_notice("the queue for %s is full: %s of its oldest profiles dropped so far",
                       sender->settings.url, spell_count(dropped).text);
    }
    g_cond_signal(&sender->changed);
}

void sender_hurry(RequestSender *sender) {
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&sender->lock);
    sender->hurries = true;
    g_cond_signal(&sender->changed);
}

bool sender_has_failed(RequestSender *sender) {
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&sender->lock);
    return sender->delivered == 0 &&
           (sender->holds_one || sender->waiting.length + sender->refused > 0);
}

bool sender_is_busy(RequestSender *sender) {
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&sender->lock);
    return sender->holds_one || sender->waiting.length > 0;
}
