// What the BPF program must know of the kernel's view of the CPU. Every CPU defines:
//
//   struct thread_struct      with the field that THREAD_POINTER(task) reads
//   registers_copy()          from the kernel's pt_regs, in the order of registers.h
//   registers_are_users()     whether they were saved in user space
//   registers_are_64_bit()    and by a 64-bit program
#pragma once

#include "arch/x86_64/bpf.h"
