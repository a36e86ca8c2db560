// How and when the Haskell processes of a recording ended.
#pragma once

#include "analysis/query/source.h"

#define ENDING_UNKNOWN (-1)

typedef struct {
    const SampledProcess *process;
    uint64_t time;
    bool was_killed;
    bool is_out_of_memory; // and so the kernel killed it
    int status;            // ENDING_UNKNOWN if it was killed, or only ptrace sampled it
    int signal;            // ENDING_UNKNOWN likewise, or if it was not killed
} Ending;

// For a set of TOPIC_EXIT.
Ending ending_of(const MetricSet *set);
// Of Ending: those in the selected time and processes, abnormal ones first.
GArray *endings_of(const Source *source);
// Whether it was killed, or gave a status other than 0.
bool ending_is_abnormal(const Ending *ending);
// Whether the kernel, or the runtime itself, ended it for want of memory.
bool ending_lacked_memory(const Ending *ending);
// A sentence such as "server (pid 12) was killed by SIGTERM at 1.20 s."
char *ending_describe(const Ending *ending);
