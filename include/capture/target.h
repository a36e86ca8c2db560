// What to sample, and when to take a snapshot of it.
#pragma once

#include "profile/sample.h"
#include "snapshot.h"

#include <sys/types.h>

#define DEFAULT_FREQUENCY 99.0
#define MAX_FREQUENCY 20000
#define DEFAULT_MAX_STACK (512 * KIB)

typedef enum {
    TARGET_PROCESSES,
    TARGET_COMMAND, // one process, from its next exec
    TARGET_MACHINE,
    TARGET_CGROUP,
} TargetKind;

typedef struct {
    TargetKind kind;
    const pid_t *pids; // their new children are sampled too
    size_t pid_count;
    const char *cgroup;
    bool no_children;
} Target;

typedef enum {
    TRIGGER_NONE,       // the event needs no snapshots
    TRIGGER_TIMER,      // of CPU time
    TRIGGER_COUNTER,    // one of perf's
    TRIGGER_WATCHPOINT, // which the event places
    TRIGGER_PROBE,      // likewise
    TRIGGER_SYSCALL,    // see syscalls.h
} TriggerKind;

// Something that makes the sampler take a snapshot.
typedef struct {
    TriggerKind kind;
    const char *name; // of the first event that asked for it
    double frequency;
    uint64_t period; // in nanoseconds or in the counter's events; 0 to go by the frequency
    uint32_t perf_type;
    uint64_t perf_config;
} Trigger;

typedef enum {
    SAMPLER_AUTOMATIC,
    SAMPLER_BPF,
    SAMPLER_PTRACE,
} SamplerChoice;

// How much a snapshot holds.
typedef struct {
    size_t max_stack;
    bool no_inferred; // then no continuations are copied
} CaptureOptions;

typedef struct {
    Target target;
    CaptureOptions capture;
    SamplerChoice choice;
    uint64_t max_pause;   // for which the target may be stopped at a time; 0 for the default
    bool counts_held_up;  // see capture_held_up.h
    bool follows_objects; // see object_following.h
    bool names_peers;     // see bpf_peer_of
    uint32_t trigger_count;
    Trigger triggers[MAX_TRIGGERS];
} SamplerOptions;

static inline bool trigger_has_rate(TriggerKind kind) {
    return kind == TRIGGER_TIMER || kind == TRIGGER_COUNTER || kind == TRIGGER_WATCHPOINT;
}

// The first of that kind, or NULL.
const Trigger *trigger_find(const SamplerOptions *options, TriggerKind kind);

// The default for samples, which is more than for a dump of every thread.
size_t usual_max_stack(void);
// The time between samples. A rate that common timers would lock step with is moved off.
uint64_t sampling_period(double frequency);

static inline bool target_is_everything(const Target *target) {
    return target->kind == TARGET_MACHINE || target->kind == TARGET_CGROUP;
}
