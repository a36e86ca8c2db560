// What readers must know of an event beyond its samples. A recording holds only the event's name,
// so the rest is looked up by that. An event with no row, such as a perf counter or one from a
// later version, has every trait zero: its samples add up, and its name serves as noun and type.
#pragma once

#include "profile/sample.h"

// For the analyses that need one particular event's data. All other code asks for a trait.
#define EVENT_CPU "cpu"
#define EVENT_WALL "wall"
#define EVENT_GC "gc"
#define EVENT_EXCEPTIONS "exceptions"
#define EVENT_LIVE "live"
#define EVENT_REQUESTS "requests"
#define EVENT_IO "io"
#define EVENT_DESCRIPTORS "descriptors"
#define EVENT_PAGE_FAULTS "page-faults"
#define HEAP_EVENT "heap"

// What an event's samples add up to, where that is also counted without them: see checks.h.
typedef enum {
    TOTAL_NONE,
    TOTAL_CPU,
    TOTAL_BYTES,   // allocated
    TOTAL_THREADS, // times seconds, whether they ran or waited
    TOTAL_COLLECTIONS,
    TOTAL_HITS, // of a probe
} EventTotal;

typedef struct {
    const char *name; // without an argument

    const char *subject; // of a snapshot, as in "a census of the heap"

    const char *noun;            // follows an amount, as in "1.2 MB allocated"
    const char *noun_after_one;  // if that differs
    const char *before_argument; // joins the argument to the noun; NULL leaves it out
    const char *beside;          // the event that a report shows in a second column
    EventTotal total;

    // An event is a flow, whose samples add up over time, or a snapshot. The samples of a snapshot
    // that share a process and a time are one census of a whole state: see census_choice.h.
    bool is_snapshot;
    bool lacks_activities;  // its samples do not show what a thread was doing
    bool ends_in_reasons;   // its leaves are rows such as [waiting: MVar], which are in no module
    bool needs_running;     // a program that only waits gives no samples
    bool has_equal_weights; // so nearly that a count of samples can stand for their weight
    bool counts_every_hit;  // so a sample that was lost would have weighed 1
    // Its stacks are paths from a root to an object, and not calls. Truncated ones then mean that
    // their census may be short of objects.
    bool has_retainers;
    // Its censuses come with major collections, and are of objects that were followed one by one:
    // Sample.count says how many. Without an argument those are a sample of all.
    bool follows_objects;
    bool is_of_spans; // each sample is one, and its stack is no code

    // For pprof and OTLP. Servers choose a profile's type by these words, so they are the ones that
    // other profilers use.
    const char *weight_type;
    const char *period_type; // NULL if it is the weight's
    const char *count_type;  // of Sample.count, which then goes in place of the number of samples
} EventTraits;

// Never NULL.
const EventTraits *event_traits(const EventInfo *event);
// Whether it has that name, with or without an argument.
bool event_is(const EventInfo *event, const char *name);
// What its name has after a colon, or NULL.
const char *event_argument(const EventInfo *event);
// What follows that amount of it, such as "calls of Main.step".
char *event_noun(const EventInfo *event, uint64_t amount);
// The event whose samples show what each capability did, or `event_count` if there is none.
uint32_t profile_info_timeline_event(const ProfileInfo *info);
