// -e requests: each HTTP/1 request that a program serves is a sample, and a span. bpf/connections.h
// sees the traffic. Its bytes go no further than this folder: a sample has only a route and a
// status.
#include "events/io/tracing.h"

#include "base/log.h"
#include "capture/traffic_batches.h"
#include "events/requests/connection.h"
#include "events/requests/program_words.h"
#include "events/requests/recent_requests.h"
#include "events/requests/routes.h"
#include "probes/program_files.h"
#include "profile/event_traits.h"
#include "profile/io_frames.h"
#include "profile/tally.h"

#define POLL_INTERVAL (100 * MILLISECOND)
#define REMEMBERED_TIME (2 * SECOND)
#define STATUS_CLASSES 6

typedef struct {
    Event event;
    const EventSetup *setup;
    GHashTable *servers;    // by SampledProcess
    GHashTable *words;      // of all their programs, since a run seldom has several
    GHashTable *read_files; // the serials of those files
    Routes *routes;
    GHashTable *locations; // by the Text of a route
    const Location *statuses[STATUS_CLASSES];
    GString *spelling;
    bool has_told_of_unreadable;
    bool has_told_of_thinning;
} RequestsEvent;

typedef struct {
    RequestsEvent *event;
    TrackedProcess *tracked;
    RequestHandlers handlers;
    GHashTable *connections; // by descriptor
    GHashTable *recent;
    GHashTable *untimed; // counts by the Text of a route, since they were last sent
    uint64_t tls_count;  // likewise
    uint64_t http_2_count;
    uint64_t read_map; // the serial of the one whose files' words are known
    uint64_t next_forgetting;
} Server;

// The C libraries are left out. They have no routes, and many words that are people's names too.
static void read_words(Server *server) {
    RequestsEvent *self = server->event;
    const CodeMap *map = server->tracked->map;
    if (server->read_map == map->serial)
        return;
    server->read_map = map->serial;
    g_autoptr(GPtrArray) files = program_files_of_map(map);
    FOR_EACH (MappedFile *, file, files) {
        if (!g_hash_table_add(self->read_files, as_key(file->serial)))
            continue;
        const CodeIndex *index =
            image_cache_image(symbolizer_images(self->setup->emitter->builder.symbolizer), file)
                ->index;
        g_autofree char *version = index && !index->runtime ? code_index_ghc_version(index) : NULL;
        if (index && (index->runtime || version))
            program_words_add_binary(self->words, index->binary);
    }
}

static char *name_request(void *context, Bytes method, Bytes target) {
    Server *server = context;
    read_words(server);
    route_spell(server->event->words, method, target, server->event->spelling);
    return g_strdup(server->event->spelling->str);
}

static void begin_request(void *context, const Request *request) {
    const Server *server = context;
    recent_requests_begin(server->recent, request->thread, request->start,
                          routes_admit(server->event->routes, request->route, false));
}

static void send(const Server *server, Text route, const Location *status, Sample sample) {
    const RequestsEvent *self = server->event;
    const Location *stack[] = {g_hash_table_lookup(self->locations, route), status};
    if (!stack[0]) {
        stack[0] = emitter_named_location(self->setup->emitter, route);
        g_hash_table_insert(self->locations, (void *)route, (void *)stack[0]);
    }
    sample.process = &server->tracked->sampled;
    sample.capability = NO_CAPABILITY;
    sample.stack = stack;
    sample.depth = G_N_ELEMENTS(stack);
    emitter_send(self->setup->emitter, self->setup->index, &sample, sample.time, sample.weight);
}

static void finish_request(void *context, const Request *request) {
    const Server *server = context;
    RequestsEvent *self = server->event;
    uint32_t class = request->status / 100 % STATUS_CLASSES;
    Text route = routes_admit(self->routes, request->route, class && class != 4);
    recent_requests_end(server->recent, request->thread, request->left, route);
    if (!request->stride) {
        tally_add(server->untimed, route, 1);
        return;
    }
    if (request->stride > 1 && !self->has_told_of_thinning)
        log_notice("to time every request would slow the program by more than its budget, so all "
                   "are counted and some are timed; only those label their samples, so raise "
                   "--probe-budget to time more");
    self->has_told_of_thinning |= request->stride > 1;
    uint64_t end = MAX(request->end, request->start + 1);
    Timing timing = {end - request->arrival, request->start - request->arrival,
                     request->left - MIN(request->left, end), request->flags};
    send(server, route,
         request->has_answer ? self->statuses[class]
                             : emitter_named_location(self->setup->emitter, FRAME_NO_ANSWER),
         (Sample){end, timing.length * request->stride, .haskell_thread = request->thread,
                  .count = 1, .timing = timing});
}

static void server_destroy(void *pointer) {
    Server *server = pointer;
    g_hash_table_unref(server->connections);
    g_hash_table_unref(server->recent);
    g_hash_table_unref(server->untimed);
    g_free(server);
}

static Server *server_of(RequestsEvent *self, TrackedProcess *tracked) {
    Server *server = g_hash_table_lookup(self->servers, &tracked->sampled);
    if (server)
        return server;
    server = g_new(Server, 1);
    *server = (Server){self,
                       tracked,
                       {server, name_request, begin_request, finish_request},
                       g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)connection_destroy),
                       recent_requests_create(),
                       tally_create()};
    g_hash_table_insert(self->servers, &tracked->sampled, server);
    return server;
}

static void take_record(Server *server, const TrafficRecord *record, Bytes bytes) {
    server->tls_count += record->type == TRAFFIC_TLS;
    server->http_2_count += record->type == TRAFFIC_HTTP_2;
    void *key = as_key(record->descriptor);
    Connection *connection = g_hash_table_lookup(server->connections, key);
    if (!connection && record->type == TRAFFIC_READ)
        g_hash_table_insert(server->connections, key,
                            connection = connection_create(&server->handlers));
    if (connection)
        connection_take(connection, record, bytes);
    if (record->type == TRAFFIC_CLOSE)
        g_hash_table_remove(server->connections, key);
}

static void take(Event *event, TrackedProcess *tracked, Capture *capture) {
    RequestsEvent *self = (RequestsEvent *)event;
    if (!tracked->sampled.runtime)
        return;
    Server *server = server_of(self, tracked);
    uint64_t stop_time = self->setup->emitter->stop_time;
    Cursor batch = cursor_over(snapshot_region(capture->snapshot, REGION_TRAFFIC).bytes);
    Bytes bytes;
    for (const TrafficRecord *record; (record = traffic_next(&batch, &bytes));) {
        if (!stop_time || record->time <= stop_time)
            take_record(server, record, bytes);
    }
}

static void send_unreadable(Server *server, uint64_t time) {
    RequestsEvent *self = server->event;
    if (!server->tls_count && !server->http_2_count)
        return;
    if (!self->has_told_of_unreadable)
        log_notice("process %u serves %s, whose requests cannot be read; " UNREADABLE_ADVICE,
                   server->tracked->sampled.pid, server->tls_count ? METRIC_TLS : METRIC_HTTP_2);
    self->has_told_of_unreadable = true;
    g_auto(MetricSet) set = metric_set_make(TOPIC_UNREADABLE, &server->tracked->sampled,
                                            emitter_time(self->setup->emitter, time));
    metric_set_add(&set, METRIC_TLS, server->tls_count, NULL);
    metric_set_add(&set, METRIC_HTTP_2, server->http_2_count, NULL);
    emitter_send_metrics(self->setup->emitter, &set);
    server->tls_count = server->http_2_count = 0;
}

static void flush(Event *event, TrackedProcess *tracked) {
    RequestsEvent *self = (RequestsEvent *)event;
    const Emitter *emitter = self->setup->emitter;
    Server *server = server_of(self, tracked);
    uint64_t time = MIN(emitter->delivered_until, emitter_end_of(emitter, tracked) - 1);
    FOR_EACH_ENTRY (route, count, server->untimed)
        send(server, route, emitter_named_location(emitter, FRAME_NOT_TIMED),
             (Sample){time, .count = GPOINTER_TO_SIZE(count)});
    g_hash_table_remove_all(server->untimed);
    send_unreadable(server, time);
    if (time < MAX(server->next_forgetting, REMEMBERED_TIME))
        return;
    recent_requests_forget_before(server->recent, time - REMEMBERED_TIME);
    server->next_forgetting = time + REMEMBERED_TIME / 2;
}

static void forget(Event *event, TrackedProcess *tracked) {
    RequestsEvent *self = (RequestsEvent *)event;
    FOR_EACH_VALUE (Connection *, connection, server_of(self, tracked)->connections)
        connection_abandon(connection, emitter_end_of(self->setup->emitter, tracked));
    flush(event, tracked);
    g_hash_table_remove(self->servers, &tracked->sampled);
}

static Text span_of(void *context, const Sample *sample, uint64_t time) {
    const RequestsEvent *self = context;
    if (sample->event == self->setup->index)
        return sample->stack[0]->frames[0].name;
    const Server *server = g_hash_table_lookup(self->servers, sample->process);
    return server ? recent_requests_at(server->recent, sample->haskell_thread, time) : NULL;
}

static void destroy(Event *event) {
    RequestsEvent *self = (RequestsEvent *)event;
    self->setup->emitter->span_of = NULL;
    tracing_leave();
    g_hash_table_unref(self->servers);
    g_hash_table_unref(self->words);
    g_hash_table_unref(self->read_files);
    g_hash_table_unref(self->locations);
    routes_destroy(self->routes);
    g_string_free(self->spelling, true);
    g_free(self);
}

static Event *create(const EventSetup *setup, GError **error) {
    if (!tracing_join(setup, error))
        return NULL;
    RequestsEvent *self = g_new(RequestsEvent, 1);
    *self = (RequestsEvent){{take, NULL, flush, forget, NULL, destroy, POLL_INTERVAL,
                             tracing_set_enabled, .flush = flush},
                            setup,
                            g_hash_table_new_full(NULL, NULL, NULL, server_destroy),
                            program_words_create(),
                            g_hash_table_new(NULL, NULL),
                            routes_create(),
                            g_hash_table_new(NULL, NULL),
                            .spelling = g_string_new(NULL)};
    for (int class = 0; class < STATUS_CLASSES; class ++) {
        g_autofree char *name = g_strdup_printf("[%dxx]", class);
        self->statuses[class] =
            emitter_named_location(setup->emitter, class ? name : FRAME_NO_STATUS);
    }
    setup->emitter->span_of = span_of;
    setup->emitter->span_context = self;
    return &self->event;
}

DEFINE_EVENT(requests, EVENT_REQUESTS, UNIT_NANOSECONDS, TRIGGER_SYSCALL, create,
             .needs_chosen_programs = true)
