// Hardware write watchpoints on every thread of a process, each hit of which is a snapshot.
#pragma once

#include "base/base.h"

#include <sys/types.h>

// What every x86-64 CPU has, and the usual aarch64 ones.
#define WATCHPOINT_COUNT 4

typedef struct Watchpoints Watchpoints;

// `program` is the BPF program to run on a hit. Threads that start later are covered too.
Watchpoints *watchpoints_create(pid_t pid, int program, GError **error);
void watchpoints_destroy(Watchpoints *watchpoints);
// Address 0 turns it off.
void watchpoints_set(Watchpoints *watchpoints, size_t index, uint64_t address);
// How often it has been hit, in all. Asking interrupts the program unless it is off.
uint64_t watchpoints_hits(const Watchpoints *watchpoints, size_t index);

// How long a hit holds a program up. In a virtual machine it is many times longer.
uint64_t watchpoints_measure_hit_cost(void);
