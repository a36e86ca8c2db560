// What to sample, on which event, and how often.
#pragma once

#include "profile/sample.h"

#include <sys/types.h>

#define DEFAULT_FREQUENCY 99.0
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
} Target;

typedef enum {
    EVENT_CPU,
    EVENT_WALL,
    EVENT_ALLOCATION,
    EVENT_COUNTER, // one of perf's
} EventKind;

typedef struct {
    const char *name;
    EventKind kind;
    WeightUnit unit;
    uint32_t perf_type;
    uint64_t perf_config;
} Event;

typedef enum {
    SAMPLER_AUTOMATIC,
    SAMPLER_BPF,
    SAMPLER_PTRACE,
} SamplerChoice;

typedef struct {
    Target target;
    const Event *event;
    double frequency;
    uint64_t counter_period; // events per sample, in place of a frequency; or 0
    size_t max_stack;
    SamplerChoice choice;
    bool markers;
} SamplerOptions;

const Event *event_find(const char *name, GError **error);

// The time between samples. A rate that common timers would lock step with is moved off.
uint64_t sampling_period(double frequency);

static inline bool target_is_everything(const Target *target) {
    return target->kind == TARGET_MACHINE || target->kind == TARGET_CGROUP;
}
