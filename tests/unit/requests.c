#include "units.h"

#include "events/requests/connection.h"
#include "events/requests/program_words.h"
#include "events/requests/routes.h"
#include "names/peer_name.h"
#include "profile/io_frames.h"
#include "profile/sample.h"

static Bytes bytes_of(const char *text) {
    return (Bytes){(const uint8_t *)text, strlen(text)};
}

static void note_target(void *context, Bytes method, Bytes target, bool began_earlier) {
    g_string_append_printf(context, "%.*s ", (int)MIN(target.size, 9), (const char *)target.data);
}

static const char stream[] = "GET /a HTTP/1.1\r\nHost: x\r\n\r\n"
                             "POST /b HTTP/1.1\r\ncontent-LENGTH:  19\r\n\r\nGET /no HTTP/1.1\r\n\n"
                             "\r\nPUT /c HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"
                             "12;x=y\r\nGET /no HTTP/1.1\r\n\r\n0\r\nTrailer: 1\r\n\r\n"
                             "GET /d HTTP/1.0\n\n";

UNIT_TEST(requests_are_found_however_their_bytes_are_cut) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 500; round++) {
        g_autoptr(GString) seen = g_string_new(NULL);
        HttpReader reader = {0};
        for (size_t at = 0, size; at < strlen(stream); at += size) {
            size = (size_t)g_rand_int_range(random, 1, 2 + round);
            size = MIN(size, strlen(stream) - at);
            http_reader_feed(&reader, bytes_part(bytes_of(stream), at, size), 0, note_target, seen);
        }
        CHECK_TEXT(seen->str, "/a /b /c /d ");
        CU_ASSERT(reader.state == HTTP_BETWEEN && !reader.line);
    }
}

UNIT_TEST(bytes_that_were_not_seen_are_skipped_or_lose_the_framing) {
    g_autoptr(GString) seen = g_string_new(NULL);
    HttpReader reader = {0};
    http_reader_feed(&reader, bytes_of("PUT /a HTTP/1.1\r\nContent-Length: 100\r\n\r\nxx"), 90,
                     note_target, seen);
    http_reader_feed(&reader, bytes_of("GET /no GET /b HTTP/1.1\r\n"), 5, note_target, seen);
    CU_ASSERT_EQUAL(reader.state, HTTP_LOST);
    http_reader_feed(&reader, bytes_of("x\r\nGET /no HTTP/1.1\r\n\r\n"), 0, note_target, seen);
    http_reader_feed(&reader, bytes_of("GET /c HTTP/1.1\r\n\r\nSET a b\r\n"), 0, note_target, seen);
    CHECK_TEXT(seen->str, "/a /b /c ");
    http_reader_clear(&reader);
}

static char *route_of(const char *method, const char *target) {
    g_autoptr(GHashTable) words = program_words_create();
    const char *const strings[] = {"orders",          "404",  "/users/:id/posts",
                                   "/home/alice/src", "café", "PURGE"};
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
        program_words_add_string(words, bytes_of(strings[i]));
    GString *route = g_string_new(NULL);
    route_spell(words, bytes_of(method), bytes_of(target), route);
    return g_string_free(route, false);
}

UNIT_TEST(a_route_has_only_the_programs_own_words) {
    CHECK_NEW_TEXT(route_of("GET", "/orders/404?orders=/orders"), "GET /orders/*");
    CHECK_NEW_TEXT(route_of("GET", "/users/alice/posts"), "GET /users/*/posts");
    CHECK_NEW_TEXT(route_of("GET", "/orders/posts/:id/orders;session=1"), "GET /orders/*/*/*");
    CHECK_NEW_TEXT(route_of("PURGE", "//caf%C3%A9/%zz/orders%00/"), "PURGE /café/*/*");
    CHECK_NEW_TEXT(route_of("SECRET", "http://orders:1/orders"), "OTHER /orders");
    CHECK_NEW_TEXT(route_of("CONNECT", "orders:443"), "CONNECT *");
    CHECK_NEW_TEXT(route_of("GET", "/?x"), "GET /");
    CHECK_NEW_TEXT(route_of("GET", "/1/2/3/4/5/6/7/8/9/10/orders"), "GET /*/*/*/*/*/*/*/*/*/*/**");
}

UNIT_TEST(paths_that_are_never_served_leave_room_for_those_that_are) {
    g_autoptr(Routes) routes = routes_create();
    for (int is_served = 0; is_served <= 1; is_served++) {
        size_t admitted = 0;
        for (int i = 0; i < 3 * MAX_ROUTES; i++) {
            g_autofree char *name = g_strdup_printf("%d %d", is_served, i);
            routes_admit(routes, name, false);
            admitted += strcmp(routes_admit(routes, name, is_served), OTHER_ROUTES) != 0;
        }
        CU_ASSERT_EQUAL(admitted, is_served ? MAX_ROUTES : MAX_UNSERVED_ROUTES);
    }
}

static char *name_by_target(void *context, Bytes method, Bytes target) {
    return g_strndup((const char *)target.data, target.size);
}

static void ignore_request(void *context, const Request *request) {}

// "route arrival-start-end status flags"
static void note_request(void *context, const Request *request) {
    if (request->stride)
        g_string_append_printf(context, "%s %" PRIu64 "-%" PRIu64 "-%" PRIu64 " %u %u; ",
                               request->route, request->arrival, request->start, request->end,
                               request->status, request->flags);
    else
        g_string_append_printf(context, "%s counted; ", request->route);
}

// Each step is 10 ns after the last. It is a status to write, "more" of an answer, "await", "fail",
// "close", a record that is "lost", or bytes to read, which are not followed if they start with
// '-'.
static char *play(const char *const *steps) {
    GString *seen = g_string_new(NULL);
    RequestHandlers handlers = {seen, name_by_target, ignore_request, note_request};
    Connection *connection = connection_create(&handlers);
    uint32_t count = 0;
    for (const char *step; (step = steps[count]); count++) {
        Bytes bytes = bytes_of(step + (*step == '-'));
        TrafficRecord record = {
            .time = 10 * (count + 1ULL), .age = 2, .sequence = count, .stride = *step != '-'};
        record.type = g_ascii_isdigit(*step) || *step == 'm' ? TRAFFIC_WRITE
                      : *step == 'a'                         ? TRAFFIC_AWAIT
                      : *step == 'f'                         ? TRAFFIC_HANG_UP
                      : *step == 'c'                         ? TRAFFIC_CLOSE
                                                             : TRAFFIC_READ;
        record.detail = record.type == TRAFFIC_WRITE ? (uint32_t)g_ascii_strtoull(step, NULL, 10)
                                                     : (uint32_t)bytes.size;
        if (*step != 'l')
            connection_take(connection, &record, bytes);
    }
    connection_abandon(connection, 999);
    connection_destroy(connection);
    return g_string_free(seen, false);
}

#define PLAY(...) play((const char *[]){__VA_ARGS__, NULL})
#define GET(path) "GET " path " HTTP/1.1\r\n\r\n"
#define POST "POST /p HTTP/1.1\r\nContent-Length: 2\r\n\r\n"

UNIT_TEST(an_answer_ends_with_its_last_write) {
    CHECK_NEW_TEXT(PLAY(GET("/a"), "200", "more", "await", GET("/b"), "404", GET("/c"), "close"),
                   "/a 8-10-28 200 0; /b 48-50-58 404 0; /c 68-70-80 0 0; ");
    CHECK_NEW_TEXT(PLAY(GET("/a") GET("/b"), "200", "more", "500", "await"),
                   "/a 8-10-28 200 0; /b 8-30-38 500 0; ");
    CHECK_NEW_TEXT(PLAY(POST, "200", "await", "XY", "more", "await"), "/p 8-10-48 200 0; ");
    CHECK_NEW_TEXT(PLAY("GE", "T /a HTTP/1.1\r\n\r\n", "200", "fail"), "/a 8-10-40 200 2; ");
    CHECK_NEW_TEXT(PLAY(GET("/a"), "200"), "/a 8-10-999 200 1; ");
}

UNIT_TEST(a_request_whose_answer_cannot_be_told_is_only_counted) {
    CHECK_NEW_TEXT(PLAY(GET("/a"), "lost", GET("/b"), "200", "await"),
                   "/a counted; /b 28-30-38 200 0; ");
    CHECK_NEW_TEXT(PLAY(GET("/a") GET("/b"), "200", "await"), "/a 8-10-18 200 0; /b counted; ");
    CHECK_NEW_TEXT(PLAY("-" GET("/a") POST, "XY" GET("/b"), "500", "200", "await"),
                   "/a counted; /p counted; /b 18-30-38 200 0; ");
}

UNIT_TEST(peers_are_named) {
    const Peer peers[] = {{PEER_INTERNET, 5432, IPV4_BYTES, "\x0a\0\0\5"},
                          {PEER_INTERNET, 80, IPV6_BYTES, {[15] = 1}},
                          {PEER_INTERNET, 80, IPV6_BYTES, "\0\0\0\0\0\0\0\0\0\0\xff\xff\1\2\3\4"},
                          {PEER_UNIX, 0, 4, "\0bus"},
                          {PEER_UNIX, 0, 7, "/run/x"},
                          {PEER_CHILD, 0, 16, "git"}};
    const char *const names[] = {"10.0.0.5:5432", "[::1]:80", "1.2.3.4:80",
                                 "@bus",          "/run/x",   "child git"};
    for (size_t i = 0; i < G_N_ELEMENTS(peers); i++) {
        g_auto(Text) name = peer_name(&peers[i]);
        CHECK_TEXT(name, names[i]);
    }
}
