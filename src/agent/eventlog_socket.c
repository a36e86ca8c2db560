#include "agent/eventlog_socket.h"

#include "agent/control.h"
#include "base/invoker.h"
#include "base/log.h"
#include "eventlog/recording_writer.h"
#include "profile/amounts.h"

#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define FLUSH_INTERVAL_MS 100
// A client that is this far behind misses samples until it catches up.
#define MAX_BACKLOG_BYTES (4 * MIB)
#define WAITING_CLIENTS 4
#define ACCEPT_RETRY_MS 500

typedef struct {
    int fd;
    guint watch;
    guint writable_watch;
    guint timer;
    bool is_stopped;
    bool has_ended; // its log; nothing may follow
    Losses dropped;
    Losses lost_before;
    GByteArray *received;
    EventWriter events;
    RecordingWriter *writer;
} Client;

typedef struct {
    Destination destination;
    const char *path;
    WireFormat wire;
    const Collector *collector;
    void (*changed)(void *context);
    void *context;
    int listener;
    guint listener_watch;
    Client *client;
    uint64_t sent;
    uint64_t dropped;
} Server;

static gboolean on_connection(int fd, GIOCondition condition, void *context);

static gboolean listen_again(void *context) {
    Server *server = context;
    server->listener_watch = g_unix_fd_add(server->listener, G_IO_IN, on_connection, server);
    return G_SOURCE_REMOVE;
}

static void disconnect(Server *server) {
    Client *client = g_steal_pointer(&server->client);
    g_clear_handle_id(&client->watch, g_source_remove);
    g_clear_handle_id(&client->writable_watch, g_source_remove);
    g_clear_handle_id(&client->timer, g_source_remove);
    fd_close(&client->fd);
    recording_writer_destroy(client->writer);
    event_writer_clear(&client->events);
    g_byte_array_unref(client->received);
    g_free(client);
    listen_again(server);
    server->changed(server->context);
}

static gboolean on_writable(int fd, GIOCondition condition, void *context);

static void send_backlog(Server *server) {
    Client *client = server->client;
    GByteArray *output = client->events.output;
    event_writer_end_block(&client->events);
    ssize_t sent = send(client->fd, output->data, output->len, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent < 0 && errno != EAGAIN && errno != EINTR) {
        disconnect(server);
        return;
    }
    g_byte_array_remove_range(output, 0, (guint)MAX(sent, 0));
    if (output->len == 0)
        g_clear_handle_id(&client->writable_watch, g_source_remove);
    else if (!client->writable_watch)
        client->writable_watch = g_unix_fd_add(client->fd, G_IO_OUT, on_writable, server);
}

static gboolean on_writable(int fd, GIOCondition condition, void *context) {
    send_backlog(context);
    return G_SOURCE_CONTINUE;
}

static bool has_room(const Server *server) {
    return server->client && !server->client->has_ended &&
           server->client->events.output->len < MAX_BACKLOG_BYTES;
}

// What the client has missed: the samples that the sampler lost, and those that it was too slow
// for.
static Losses client_losses(const Server *server) {
    const Client *client = server->client;
    Losses now = collector_losses(server->collector);
    Losses lost = losses_since(&client->lost_before, &now);
    for (size_t event = 0; event < MAX_EVENTS; event++)
        lost.by_event[event] += client->dropped.by_event[event];
    return lost;
}

static gboolean on_flush(void *context) {
    Server *server = context;
    Losses lost = client_losses(server);
    if (has_room(server))
        recording_writer_progress(server->client->writer, collector_time(server->collector), &lost);
    send_backlog(server);
    return G_SOURCE_CONTINUE;
}

static void obey(Server *server, bool stops) {
    Client *client = server->client;
    if (client->is_stopped == stops)
        return;
    client->is_stopped = stops;
    if (has_room(server))
        event_writer_emit_text(
            &client->events, EVENT_USER_MARKER, collector_time(server->collector),
            stops ? "ghc-stack-profiler: Stop profiling" : "ghc-stack-profiler: Start profiling");
    server->changed(server->context);
}

// A client that has closed only its sending side may well go on reading.
static gboolean on_readable(int fd, GIOCondition condition, void *context) {
    Server *server = context;
    Client *client = server->client;
    uint8_t block[4 * KIB];
    ssize_t size = recv(fd, block, sizeof block, MSG_DONTWAIT);
    if (size == 0 && !(condition & G_IO_HUP)) {
        client->watch = 0;
        return G_SOURCE_REMOVE;
    }
    if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR)) {
        disconnect(server);
        return G_SOURCE_REMOVE;
    }
    append_bytes(client->received, block, (size_t)MAX(size, 0));
    for (ControlCommand command; (command = control_take(client->received));)
        obey(server, command == CONTROL_STOP);
    return G_SOURCE_CONTINUE;
}

static gboolean on_connection(int fd, GIOCondition condition, void *context) {
    Server *server = context;
    int accepted = accept4(fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (accepted < 0) {
        // Out of descriptors, perhaps; the connection then stays, and would wake us without end.
        server->listener_watch = g_timeout_add(ACCEPT_RETRY_MS, listen_again, server);
        return G_SOURCE_REMOVE;
    }
    Client *client = server->client = g_new(Client, 1);
    *client = (Client){accepted, g_unix_fd_add(accepted, G_IO_IN, on_readable, server),
                       .timer = g_timeout_add(FLUSH_INTERVAL_MS, on_flush, server),
                       .lost_before = collector_losses(server->collector),
                       .received = g_byte_array_new()};
    const ProfileInfo *info = collector_info(server->collector);
    event_writer_init(&client->events);
    event_writer_begin_log(&client->events, info);
    client->writer = recording_writer_create(
        &client->events, info, (RecordingStyle){server->wire, server->wire == WIRE_0_4});
    server->listener_watch = 0;
    server->changed(server->context);
    return G_SOURCE_REMOVE;
}

static bool wants_samples(const Destination *destination) {
    const Client *client = ((const Server *)destination)->client;
    return client && !client->is_stopped;
}

static void on_sample(void *context, const Sample *sample) {
    Server *server = context;
    if (!wants_samples(&server->destination))
        return;
    if (has_room(server)) {
        recording_writer_sink(server->client->writer).sample(server->client->writer, sample);
        server->sent++;
    } else {
        server->client->dropped.by_event[sample->event]++;
        server->dropped++;
    }
}

static void on_marker(void *context, const Marker *marker) {
    const Server *server = context;
    if (has_room(server))
        recording_writer_sink(server->client->writer).marker(server->client->writer, marker);
}

static void on_figures(void *context, const RuntimeFigures *figures) {
    const Server *server = context;
    if (has_room(server))
        recording_writer_sink(server->client->writer).figures(server->client->writer, figures);
}

static void on_metrics(void *context, const MetricSet *metrics) {
    const Server *server = context;
    if (has_room(server))
        recording_writer_sink(server->client->writer).metrics(server->client->writer, metrics);
}

static void on_renamed(void *context, const Location *location) {
    const Client *client = ((const Server *)context)->client;
    if (client && !client->has_ended)
        recording_writer_sink(client->writer).renamed(client->writer, location);
}

static void end_interval(Destination *destination, uint64_t time, const Losses *lost,
                         bool is_last) {
    Server *server = (Server *)destination;
    if (!is_last || !server->client)
        return;
    g_clear_handle_id(&server->client->timer, g_source_remove);
    Losses missed = client_losses(server);
    recording_writer_finish(server->client->writer, time, &missed);
    server->client->has_ended = true;
    server->client->is_stopped = true;
    g_clear_handle_id(&server->client->watch, g_source_remove);
    send_backlog(server);
}

static bool is_busy(Destination *destination) {
    const Client *client = ((const Server *)destination)->client;
    return client && client->writable_watch;
}

static void ignore_change(void *context) {}

static void destroy(Destination *destination) {
    Server *server = (Server *)destination;
    server->changed = ignore_change;
    if (server->client)
        disconnect(server);
    g_clear_handle_id(&server->listener_watch, g_source_remove);
    fd_close(&server->listener);
    unlink(server->path);
    log_notice("%s: %s samples served, %s dropped for a slow client", server->path,
               spell_count(server->sent).text, spell_count(server->dropped).text);
    g_free(server);
}

// One that a killed agent left behind.
static void remove_if_stale(const struct sockaddr_un *address) {
    struct stat status;
    auto_fd probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (lstat(address->sun_path, &status) == 0 && S_ISSOCK(status.st_mode) &&
        connect(probe, (const struct sockaddr *)address, sizeof *address) != 0 &&
        errno == ECONNREFUSED)
        unlink(address->sun_path);
}

// By descriptor, so that nothing put in its place is given away.
static void give_to_invoker(const char *path) {
    Invoker invoker;
    struct stat status;
    auto_fd handle = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (invoker_find(&invoker) && fstat(handle, &status) == 0 && S_ISSOCK(status.st_mode) &&
        status.st_nlink == 1 && fchownat(handle, "", invoker.uid, invoker.gid, AT_EMPTY_PATH) != 0)
        log_notice("%s belongs to root, since its owner cannot be changed", path);
}

static int listen_at(const char *path, GError **error) {
    struct sockaddr_un address = {AF_UNIX};
    if (g_strlcpy(address.sun_path, path, sizeof address.sun_path) >= sizeof address.sun_path) {
        fail_as(error, ERROR_USAGE, "%s is too long for a socket; choose a path under %zu bytes",
                path, sizeof address.sun_path);
        return -1;
    }
    remove_if_stale(&address);
    // The file takes its mode from the socket.
    auto_fd listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0 || fchmod(listener, S_IRUSR | S_IWUSR) != 0 ||
        bind(listener, (const struct sockaddr *)&address, sizeof address) != 0 ||
        listen(listener, WAITING_CLIENTS) != 0) {
        fail(error, "cannot listen at %s: %s; choose another path with --eventlog-socket", path,
             g_strerror(errno));
        return -1;
    }
    give_to_invoker(path);
    return fd_steal(&listener);
}

Destination *eventlog_socket_create(const char *path, WireFormat wire, const Collector *collector,
                                    void (*changed)(void *context), void *context, GError **error) {
    int listener = listen_at(path, error);
    if (listener < 0)
        return NULL;
    Server *server = g_new(Server, 1);
    *server = (Server){{{server, on_sample, on_marker, on_figures, on_renamed, on_metrics},
                        end_interval,
                        wants_samples,
                        is_busy,
                        .destroy = destroy},
                       path,
                       wire,
                       collector,
                       changed,
                       context,
                       listener,
                       g_unix_fd_add(listener, G_IO_IN, on_connection, server)};
    return &server->destination;
}
