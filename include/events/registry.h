// The events that -e can name. Each module adds its own with DEFINE_EVENT.
#pragma once

#include "capture/target.h"

typedef struct Event Event;
typedef struct EventSetup EventSetup;

typedef struct EventType EventType;

struct EventType {
    const char *name;
    WeightUnit unit;
    TriggerKind trigger;
    Event *(*create)(const EventSetup *setup, GError **error);
    bool needs_chosen_programs; // it does work for each process, so -a and --cgroup are refused
    bool counts_held_up;        // see capture_held_up.h
    const char *argument;       // what may follow a colon, such as "FUNCTION"; or NULL
    bool needs_argument;
    uint32_t perf_type; // of a TRIGGER_COUNTER
    uint64_t perf_config;
    bool follows_objects;           // see object_following.h
    const EventType *with_argument; // what it is if it is given one; NULL if the same
    bool names_peers;               // see bpf_peer_of
};

// One item of -e: NAME, NAME@HZ or NAME:ARGUMENT.
typedef struct {
    const EventType *type;
    char *name;           // as recordings and reports call it: with the argument, without the rate
    const char *argument; // points into `name`; or NULL
    double frequency;
} EventRequest;

void event_register(const EventType *type);

#define DEFINE_EVENT(identifier, ...)                                                              \
    static const EventType identifier = {__VA_ARGS__};                                             \
    __attribute__((constructor)) static void register_##identifier(void) {                         \
        event_register(&identifier);                                                               \
    }

// An array of EventRequest, from the values of -e, which may be NULL. Those that name no rate of
// their own get `frequency`.
GArray *event_requests_parse(const GPtrArray *values, double frequency, GError **error);
