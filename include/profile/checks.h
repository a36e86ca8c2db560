// Holds each event's samples against a total that was counted without them.
#pragma once

#include "profile/sample.h"

// Stands in tables for what such a total has, and no sample does.
#define FRAME_NOT_SAMPLED "[not sampled]"

// For the Haskell processes, and the time in which their totals were read.
typedef struct {
    bool is_known;
    uint64_t recorded;
    uint64_t expected;
    double variance; // of `recorded`, by the chance in sampling
} Check;

typedef struct {
    Check by_event[MAX_EVENTS];
} Checks;

// Takes samples, figures and metrics in the order in which a collector gives them.
typedef struct Checker Checker;

// `info` must outlive it, and have the events before their first samples come.
Checker *checker_create(const ProfileInfo *info);
void checker_destroy(Checker *checker);
// Only its event, time, weight and activity are used.
void checker_add_sample(Checker *checker, uint32_t process, const Sample *sample);
void checker_add_figures(Checker *checker, const RuntimeFigures *figures);
void checker_add_metrics(Checker *checker, const MetricSet *metrics);
// Those since the last call. `lost` is of the same time.
Checks checker_take(Checker *checker, const Losses *lost);
// For when sampling resumes: the totals have grown meanwhile, with no fault of the samples.
void checker_restart(Checker *checker);

void checks_add(Checks *sum, const Checks *more);
// Such as "the kernel's CPU time"; NULL if the event has no such total.
const char *check_source(const EventInfo *event);
// The weight that is missing beyond chance, apart from that of `lost` samples.
uint64_t check_shortfall(const Check *check, const EventInfo *event, uint64_t lost);
// A sentence, if the two differ by more than chance and the lost samples explain; else NULL.
char *check_describe(const Check *check, const EventInfo *event, uint64_t lost);
