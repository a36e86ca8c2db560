// Running a parser of untrusted files in a child process, where a crash, a stall or a takeover
// harms nothing else. The child is this same program, started afresh, so it has none of our
// memory, descriptors or locks.
#pragma once

#include "base/base.h"

#include <stdatomic.h>

#define SANDBOX_DESCRIPTORS 2

// Runs in the child, and returns its answer. It first opens what it needs, and then calls
// sandbox_close before it parses anything.
typedef GVariant *SandboxTask(GVariant *request, const int descriptors[SANDBOX_DESCRIPTORS]);

typedef struct {
    GVariant *request;
    int descriptors[SANDBOX_DESCRIPTORS]; // -1 for none
    const char *answer_type;
    uint64_t cpu_time; // after which the child is killed
    const atomic_bool *cancelled;
} SandboxCall;

// For the start of `main`. In a child it runs the task and exits. In any other process it only
// makes sandbox_call possible.
void sandbox_serve(char **arguments, SandboxTask *task);
// False in a program that has not called sandbox_serve, as test programs have not.
bool sandbox_is_available(void);
// The answer, which is as untrusted as the files; or NULL, with the reason.
GVariant *sandbox_call(const SandboxCall *call, GError **error);
// In the child: gives up all privileges and all files but the open ones, and limits it to `memory`
// more bytes. Does nothing in any other process.
void sandbox_close(uint64_t memory);
