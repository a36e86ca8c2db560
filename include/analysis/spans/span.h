// A stretch of one Haskell thread's time that has a name: a request, the time between two markers,
// or a wait for a peer. All times are in nanoseconds.
#pragma once

#include "profile/sample.h"

// In place of a thread, for a span that selects no samples.
#define NO_THREAD UINT32_MAX

typedef enum {
    SPAN_OF_REQUEST,
    SPAN_OF_MARKERS,
    SPAN_OF_PASS,   // of GHC itself
    SPAN_OF_MODULE, // all the passes that GHC makes over one
    SPAN_OF_WAIT,
    SPAN_KIND_COUNT,
} SpanKind;

typedef enum {
    SPAN_WHOLE,
    SPAN_WITHOUT_STOP,  // its end is the thread's next START, or else the end of time
    SPAN_WITHOUT_START, // it was open when the recording began, and its start is 0
    SPAN_NOT_TIMED,     // it only counts requests, and has their number as its length
} SpanExtent;

typedef struct {
    Text text;
    SpanKind kind;
    uint32_t number; // from 0, in its SpanStore
} SpanName;

typedef struct {
    uint64_t start; // from here to its end, the thread's samples belong to it
    uint64_t end;
    uint64_t length; // for its figures. A request's runs from its arrival to the end of its answer
    uint64_t unread; // the part of that before `start`
    const SpanName *name;
    const SampledProcess *process; // NULL if it is not known
    uint32_t haskell_thread;       // 0 if it is not known
    uint16_t stride;               // how many it stands for
    uint8_t extent;                // a SpanExtent
    uint8_t flags;                 // these two as in a Timing
    uint64_t after : 56;
    uint64_t status : 8; // of a request: see span_store_status
} Span;

// Where its length ends.
static inline uint64_t span_answered(const Span *span) {
    return span->end - span->after;
}

static inline uint64_t span_arrived(const Span *span) {
    return span->start - MIN(span->start, span->unread);
}

// As JSON spells it, and as it heads a table.
static inline const char *span_kind_name(SpanKind kind) {
    static const char *const names[SPAN_KIND_COUNT] = {"route", "span", "pass", "module", "peer"};
    return names[kind];
}

// Whether someone was waiting for it, as for a request.
static inline bool span_kind_is_work(SpanKind kind) {
    return kind == SPAN_OF_REQUEST || kind == SPAN_OF_MARKERS;
}
