// The input is a series of records: a byte for the type, one for the size, and that many bytes.
#include "fuzzer.h"

#include "events/requests/connection.h"
#include "events/requests/program_words.h"
#include "events/requests/routes.h"

typedef struct {
    GHashTable *words;
    Routes *routes;
    int64_t open;
} Server;

// The program has one word, so any other letters in a route are the client's.
static char *name(void *context, Bytes method, Bytes target) {
    Server *server = context;
    GString *route = g_string_new(NULL);
    route_spell(server->words, method, target, route);
    const char *path = strchr(route->str, ' ');
    g_assert(path - route->str <= 7 && route->len < 50 && !path[strspn(path, " /*a")]);
    server->open++;
    return g_string_free(route, false);
}

static void begin(void *context, const Request *request) {
    g_assert(request->arrival <= request->start);
}

static void finish(void *context, const Request *request) {
    Server *server = context;
    server->open--;
    routes_admit(server->routes, request->route, request->has_answer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autoptr(GHashTable) words = program_words_create();
    g_autoptr(Routes) routes = routes_create();
    program_words_add_string(words, (Bytes){(const uint8_t *)"a", 1});
    Server server = {words, routes};
    RequestHandlers handlers = {&server, name, begin, finish};
    Connection *connection = connection_create(&handlers);
    Cursor input = cursor_over((Bytes){data, size});
    for (uint32_t count = 0; input.remaining >= 2; count++) {
        uint64_t type = cursor_big_endian(&input, 1);
        uint64_t length = cursor_big_endian(&input, 1);
        Bytes bytes = cursor_bytes(&input, MIN(length, input.remaining));
        g_autofree uint8_t *alone = g_memdup2(bytes.data, bytes.size);
        TrafficRecord record = {.type = (uint8_t)(type & 8 ? type % TRAFFIC_TLS : TRAFFIC_READ),
                                .time = count,
                                .sequence = count + (type == 0xff),
                                .detail = (uint32_t)(length + (type & 16)),
                                .stride = !(type & 32)};
        connection_take(connection, &record, (Bytes){alone, bytes.size});
    }
    connection_abandon(connection, size);
    connection_destroy(connection);
    g_assert(server.open == 0);
    return 0;
}
