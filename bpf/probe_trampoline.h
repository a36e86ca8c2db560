// To run the instruction that a breakpoint covers, the kernel copies it to a page of its own in
// the target, and steps through it there. A sample taken meanwhile has an address in no file.
#pragma once

#include "kernel_types.h"
#include "snapshot.h"

#include <bpf/bpf_core_read.h>

#define TRAMPOLINE_SLOT_BYTES 128

struct uprobe_task {
    unsigned long vaddr;
    unsigned long xol_vaddr;
} RELOCATED;

// libbpf ignores what follows three underscores. Without CONFIG_UPROBES there is no such field.
struct task_struct___uprobes {
    struct uprobe_task *utask;
} RELOCATED;

// Gives the snapshot the address that the instruction has in the target's own code.
static inline void leave_trampoline(struct task_struct *task, Snapshot *snapshot) {
    struct task_struct___uprobes *probed = (void *)task;
    if (!bpf_core_field_exists(probed->utask) || !probed->utask)
        return;
    __u64 slot = probed->utask->xol_vaddr;
    __u64 offset = snapshot->registers[REGISTER_PC] - slot;
    if (slot && offset < TRAMPOLINE_SLOT_BYTES)
        snapshot->registers[REGISTER_PC] = probed->utask->vaddr + offset;
}
