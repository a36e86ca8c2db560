// Tells which waiting nobody waits for: for the next connection or request, and that of the timers
// and reapers that run beside a program's work. They would otherwise fill a profile of wall time.
#pragma once

#include "analysis/query/source.h"

typedef struct IdleThreads IdleThreads;

// For a source whose event is wall.
IdleThreads *idle_threads_find(const Source *source);
void idle_threads_destroy(IdleThreads *idle);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(IdleThreads, idle_threads_destroy)

// As source_replay_charged, without the idle samples.
void idle_threads_replay_others(IdleThreads *idle, StackConsumer consumer);
// A sentence on what that replay left out, or NULL.
char *idle_threads_describe(IdleThreads *idle);
