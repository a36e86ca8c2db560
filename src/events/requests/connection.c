// An HTTP/1 server answers a connection's requests in order, and reads on only when it has answered
// those that it has. So an answer ends with the last write before the next status line, the next
// read or the close, however it is framed and however it is sent.
#include "events/requests/connection.h"

#include "profile/sample.h"

#define MAX_PIPELINED 4096
#define SWITCHING_PROTOCOLS 101

struct Connection {
    const RequestHandlers *handlers;
    HttpReader reader;
    GArray *requests; // those from `first` on are unfinished
    guint first;
    uint32_t next_sequence;
    uint64_t free_from;        // when the thread was done with the request before
    const TrafficRecord *read; // that is being fed
    Request unfinished_line;   // the times of a request whose first line is not yet whole
};

static void request_clear(void *request) {
    g_free(((Request *)request)->route);
}

Connection *connection_create(const RequestHandlers *handlers) {
    Connection *connection = g_new0(Connection, 1);
    connection->handlers = handlers;
    connection->requests = ARRAY_OF(Request, request_clear);
    return connection;
}

void connection_destroy(Connection *connection) {
    http_reader_clear(&connection->reader);
    g_array_unref(connection->requests);
    g_free(connection);
}

static guint unfinished(const Connection *connection) {
    return connection->requests->len - connection->first;
}

// NULL if there is none.
static Request *oldest(const Connection *connection) {
    return unfinished(connection) ? &g_array_index(connection->requests, Request, connection->first)
                                  : NULL;
}

static void begin_oldest(const Connection *connection) {
    Request *request = oldest(connection);
    if (!request || !request->stride)
        return;
    request->start = MAX(request->start, connection->free_from);
    connection->handlers->begin(connection->handlers->context, request);
}

static void finish_oldest(Connection *connection) {
    const Request *request = oldest(connection);
    connection->free_from = MAX(connection->free_from, request->left);
    if (request->route)
        connection->handlers->finish(connection->handlers->context, request);
    if (++connection->first == connection->requests->len || connection->first == MAX_PIPELINED) {
        g_array_remove_range(connection->requests, 0, connection->first);
        connection->first = 0;
    }
    begin_oldest(connection);
}

// All but the last `kept` are counted, and no more.
static void give_up(Connection *connection, guint kept) {
    while (unfinished(connection) > kept) {
        oldest(connection)->stride = 0;
        finish_oldest(connection);
    }
}

// The server has asked for more. If it seems to have answered only one of several, it has sent
// their answers in one write, or reads ahead, and their times cannot be told.
static void settle(Connection *connection) {
    guint kept = http_reader_is_in_request(&connection->reader);
    if (unfinished(connection) <= kept ||
        (!oldest(connection)->has_answer && oldest(connection)->stride))
        return;
    finish_oldest(connection);
    give_up(connection, kept);
}

// `flags` are for those that are cut short.
static void finish_all(Connection *connection, uint64_t time, uint32_t flags) {
    for (Request *request; (request = oldest(connection)); finish_oldest(connection)) {
        request->flags |= flags;
        if (flags || !request->has_answer)
            request->end = request->left = time;
    }
}

static Request request_of(const TrafficRecord *read) {
    return (Request){NULL, read->stride, read->thread, read->time - read->age, read->time};
}

static void add_request(void *context, Bytes method, Bytes target, bool began_earlier) {
    Connection *connection = context;
    Request request = began_earlier ? connection->unfinished_line : request_of(connection->read);
    request.stride = connection->read->stride ? request.stride : 0;
    request.route = connection->handlers->name(connection->handlers->context, method, target);
    connection->unfinished_line = request_of(connection->read);
    give_up(connection, MAX_PIPELINED - 1);
    g_array_append_val(connection->requests, request);
    if (unfinished(connection) == 1)
        begin_oldest(connection);
}

static void take_read(Connection *connection, const TrafficRecord *record, Bytes bytes) {
    settle(connection);
    connection->read = record;
    if (!http_reader_is_in_first_line(&connection->reader))
        connection->unfinished_line = request_of(record);
    http_reader_feed(&connection->reader, bytes, record->detail - MIN(record->detail, bytes.size),
                     add_request, connection);
    if (record->stride)
        return;
    // No writes will be seen, unless the rest of the last request comes with a read that is
    // followed.
    give_up(connection, 0);
    if (http_reader_is_in_request(&connection->reader))
        g_array_append_vals(connection->requests, &(Request){0}, 1);
}

static void take_write(Connection *connection, const TrafficRecord *record) {
    uint32_t status = record->detail;
    if (status && unfinished(connection) > 1 && oldest(connection)->has_answer)
        finish_oldest(connection);
    Request *request = oldest(connection);
    if (!request)
        return;
    request->status = request->has_answer ? request->status : status;
    request->has_answer = true;
    request->end = record->time - record->age;
    request->left = record->time;
    request->flags |= record->has_hung_up ? TIMING_HUNG_UP : 0;
    if (request->status == SWITCHING_PROTOCOLS)
        finish_all(connection, record->time, 0);
}

static void take_sent(Connection *connection, const TrafficRecord *record) {
    Request *request = oldest(connection);
    if (request && request->has_answer)
        request->left = request->end = MAX(request->left, record->time - record->age);
    settle(connection);
}

// A client may close its end and still await its answers, so the end of what it sends says little.
static void take_hang_up(Connection *connection, const TrafficRecord *record) {
    if (record->detail) {
        finish_all(connection, record->time, TIMING_HUNG_UP);
        return;
    }
    settle(connection);
    if (unfinished(connection) && http_reader_is_in_request(&connection->reader))
        g_array_index(connection->requests, Request, connection->requests->len - 1).flags |=
            TIMING_HUNG_UP;
}

void connection_take(Connection *connection, const TrafficRecord *record, Bytes bytes) {
    if (record->sequence != connection->next_sequence) {
        give_up(connection, 0);
        http_reader_clear(&connection->reader);
    }
    connection->next_sequence = record->sequence + 1;
    if (record->type == TRAFFIC_READ)
        take_read(connection, record, bytes);
    else if (record->type == TRAFFIC_WRITE)
        take_write(connection, record);
    else if (record->type == TRAFFIC_AWAIT)
        settle(connection);
    else if (record->type == TRAFFIC_SENT)
        take_sent(connection, record);
    else if (record->type == TRAFFIC_HANG_UP)
        take_hang_up(connection, record);
    else
        finish_all(connection, record->time, 0);
}

void connection_abandon(Connection *connection, uint64_t time) {
    finish_all(connection, time, TIMING_UNFINISHED);
}
