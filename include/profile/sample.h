// Samples, and the sink that receives them from a live collector or from a recording.
// The enumerations' values are part of the recording format.
#pragma once

#include "profile/frame.h"
#include "profile/metrics.h"

#define NO_CAPABILITY UINT32_MAX
#define MAX_STACK_DEPTH (4 * MIB)
#define MAX_GENERATIONS 8
#define MAX_EVENTS 15

typedef enum {
    ACTIVITY_HASKELL,
    ACTIVITY_FOREIGN,
    ACTIVITY_GC,
    ACTIVITY_RUNTIME,
    ACTIVITY_KERNEL,
    ACTIVITY_WAITING,
    ACTIVITY_COUNT,
} Activity;

typedef enum {
    STACK_WHOLE,
    STACK_TRUNCATED,
    STACK_BROKEN,
    STACK_STATUS_COUNT,
} StackStatus;

// Why a walk failed: the constant, the name in JSON, and the words for people.
#define BROKEN_REASONS(X)                                                                          \
    X(BROKEN_UNKNOWN, "unknown", "no reason recorded")                                             \
    X(BROKEN_NO_THREAD, "no_thread", "Haskell thread not found")                                   \
    X(BROKEN_NO_CHUNK, "no_chunk", "stack chunk unreadable")                                       \
    X(BROKEN_NO_FIRST_FRAME, "no_first_frame", "no frame near the stack pointer")                  \
    X(BROKEN_BAD_FRAME, "bad_frame", "Haskell frame not recognised")                               \
    X(BROKEN_CHUNK_CYCLE, "chunk_cycle", "stack chunks form a cycle")                              \
    X(BROKEN_NO_C_CALLER, "no_c_caller", "C function without unwinding rules")                     \
    X(BROKEN_UNKNOWN_CODE, "unknown_code", "code that is in no file")                              \
    X(BROKEN_CALLBACK, "callback", "caller of a callback not found")

typedef enum {
#define CONSTANT(constant, name, words) constant,
    BROKEN_REASONS(CONSTANT)
#undef CONSTANT
        BROKEN_REASON_COUNT,
} BrokenReason;

typedef enum {
    UNIT_NANOSECONDS,
    UNIT_BYTES,
    UNIT_EVENTS,
    UNIT_COUNT,
} WeightUnit;

// A process between two execs.
struct SampledProcess {
    uint32_t id;
    uint32_t pid;
    Text name;
    Text command;
    Text runtime; // such as "GHC-9.6.6 rts_thr"; NULL unless it is a Haskell program
    Text container;
};

// The outermost frames of a stack. All samples that give one id have the same frames there, so work
// on those need be done only once. The id is 0 if nothing is known.
typedef struct {
    uint64_t id;
    size_t depth;
} StackPrefix;

enum {
    TIMING_UNFINISHED = 1,    // it was still going on when the recording or its process ended
    TIMING_HUNG_UP = 2,       // a request's client did not stay for the whole answer
    TIMING_HELD_BY_NAGLE = 4, // a wait began with bytes unsent, for want of TCP_NODELAY
};

// Of a request or a wait, which ends at its sample's time. The sample's weight is this length times
// the number that it stands for.
typedef struct {
    uint64_t length; // 0 if it was not timed
    uint64_t unread; // the first part of a request's length, before a thread took it up
    // For how long past its end its thread was still in the last write, or was ready but not
    // running.
    uint64_t after;
    uint32_t flags;
} Timing;

typedef struct {
    uint64_t time; // since the recording began
    uint64_t weight;
    const SampledProcess *process;
    uint32_t os_thread;
    uint32_t capability;
    uint64_t haskell_thread; // 0 if there is none
    Text label;
    Activity activity;
    StackStatus status;
    const Location *const *stack; // root first
    size_t depth;
    uint32_t event; // its index in the ProfileInfo
    BrokenReason broken_reason;
    uint64_t count;     // how many things make up the weight, such as heap objects; or 0
    uint64_t waits_for; // tells apart the locks that waiting threads wait for; or 0
    // Where a deep stack is a chain of thunks: the code of those thunks, which lies in the function
    // that built them. NULL if there is no such chain, or its thunks can no longer be told.
    const Location *thunk;
    StackPrefix prefix; // whoever gives the sample another stack must clear it
    Timing timing;
    Text span; // that its thread was in, where that is wanted as a label. It is not recorded
} Sample;

// One of the things that a recording measures.
typedef struct {
    Text name; // as -e spells it
    WeightUnit unit;
    uint64_t period;   // the usual weight of a sample; 0 where it varies
    uint64_t interval; // the time aimed for between samples; 0 if they come as things happen
} EventInfo;

// What was sampled, and how.
typedef struct {
    uint64_t wall_start; // nanoseconds since 1970, at time 0
    Text sampler;
    Text target;
    uint32_t event_count;
    EventInfo events[MAX_EVENTS];
} ProfileInfo;

// How many samples of each event were lost.
typedef struct {
    uint64_t by_event[MAX_EVENTS];
} Losses;

typedef struct {
    uint64_t kept;
    uint64_t lost;
    uint64_t weight; // of those kept
    uint64_t things; // the sum of their counts
    uint64_t by_status[STACK_STATUS_COUNT];
    uint64_t by_broken_reason[BROKEN_REASON_COUNT];

    uint64_t censuses; // runs of samples with one time
    uint64_t last_time;
} SampleCounts;

// A traceMarker or a traceEvent.
typedef struct {
    uint64_t time;
    Text text;
    bool is_message;
    const SampledProcess *process; // NULL if it is not known
    uint64_t haskell_thread;       // 0 if it is not known
    uint32_t capability_plus_one;  // its capability's number plus one, or 0 if that is not known
} Marker;

typedef enum {
    FIGURE_ALLOCATED_BYTES,
    FIGURE_COPIED_BYTES,
    FIGURE_CPU_TIME,
    FIGURE_GC_TIME, // 0 unless the runtime keeps timings, as with +RTS -T
    FIGURE_HEAP_BYTES,
    FIGURE_LIVE_BYTES, // after the latest major collection
    FIGURE_PEAK_HEAP_BYTES,
    FIGURE_PEAK_LIVE_BYTES,
    FIGURE_RESIDENT_BYTES, // of the whole process, as the kernel counts them
    FIGURE_COUNT,
} Figure;

// What +RTS -s would tell at one moment, counted from the program's start. 0 means unknown.
typedef struct {
    uint64_t time;
    const SampledProcess *process;
    uint64_t values[FIGURE_COUNT];
    uint32_t generation_count;
    uint64_t collections[MAX_GENERATIONS];
} RuntimeFigures;

// Only `sample` is required. Nothing that a callback is given outlives the call.
typedef struct {
    void *context;
    void (*sample)(void *context, const Sample *sample);
    void (*marker)(void *context, const Marker *marker);
    void (*figures)(void *context, const RuntimeFigures *figures);
    // A location of earlier samples has got a better name.
    void (*renamed)(void *context, const Location *location);
    void (*metrics)(void *context, const MetricSet *metrics);
} Sink;

// As JSON spells it, and as people do.
const char *activity_name(Activity activity);
const char *activity_title(Activity activity);
const char *weight_unit_name(WeightUnit unit);
const char *broken_reason_name(BrokenReason reason);
const char *broken_reason_words(BrokenReason reason);
// A copy, under another id.
SampledProcess sampled_process_copy(const SampledProcess *process, uint32_t id);
// The copy of it in a table by id, which is added if need be. The table must destroy its values.
SampledProcess *sampled_process_kept(GHashTable *table, const SampledProcess *process);
// Such as "server (pid 12)".
Text sampled_process_title(const SampledProcess *process);
void sampled_process_clear(SampledProcess *process);
// Clears and frees, as a GDestroyNotify.
void sampled_process_destroy(void *process);
void profile_info_clear(ProfileInfo *info);
ProfileInfo profile_info_copy(const ProfileInfo *info);
// The index of the event of that name, or `event_count` if there is none.
uint32_t profile_info_find(const ProfileInfo *info, const char *event);
// Their names, with `separator` between.
char *profile_info_event_list(const ProfileInfo *info, const char *separator);
// Those of `later` that were not yet among `earlier`.
Losses losses_since(const Losses *earlier, const Losses *later);
void sample_counts_add(SampleCounts *counts, const Sample *sample);

// Equal for samples of one run that have the same stack and thread label.
uint64_t sample_origin_hash(const Sample *sample);

// How many requests or waits a timed sample stands for.
static inline uint64_t sample_stride(const Sample *sample) {
    return sample->timing.length ? MAX(sample->weight / sample->timing.length, 1) : 0;
}

static inline double percent_of(uint64_t part, uint64_t whole) {
    return whole ? 100.0 * (double)part / (double)whole : 0.0;
}
