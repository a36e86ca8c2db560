// Pairs the requests on one connection with their answers, from its TrafficRecords.
#pragma once

#include "events/requests/http.h"

#include "syscall_types.h"

// Its times are by the clock.
typedef struct {
    char *route;     // as route_spell has it; NULL if it has been counted, and only holds its place
    uint32_t stride; // 0 if it cannot be timed
    uint32_t thread;
    uint64_t arrival;
    uint64_t start; // when its thread took it up
    uint64_t end;   // when the last of its answer was sent
    uint64_t left;  // when that write returned
    uint32_t status;
    bool has_answer;
    uint32_t flags; // of a Timing
} Request;

typedef struct {
    void *context;
    char *(*name)(void *context, Bytes method, Bytes target);
    // A thread begins to work on it. Only for those that are timed.
    void (*begin)(void *context, const Request *request);
    void (*finish)(void *context, const Request *request);
} RequestHandlers;

typedef struct Connection Connection;

// `handlers` must outlive it.
Connection *connection_create(const RequestHandlers *handlers);
void connection_destroy(Connection *connection);
void connection_take(Connection *connection, const TrafficRecord *record, Bytes bytes);
// Finishes the requests that are still going on, as such.
void connection_abandon(Connection *connection, uint64_t time);
