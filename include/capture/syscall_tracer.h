// Sets up the BPF programs on system calls, and turns them on and off.
#pragma once

#include "capture/target.h"

#include "peer.h"

struct sampler_bpf;

typedef struct SyscallTracer SyscallTracer;

// Before the programs are loaded.
void syscall_tracer_configure(struct sampler_bpf *program, const SamplerOptions *options);

// Attaches the programs, so every process's calls pass through them until it is destroyed.
SyscallTracer *syscall_tracer_create(struct sampler_bpf *loaded, GError **error);
void syscall_tracer_destroy(SyscallTracer *tracer);

// Who is at the other end of a process's descriptor. It needs SamplerOptions.names_peers. Any
// thread may call it, as a PeerOracle whose context is the loaded sampler_bpf.
Peer bpf_peer_of(const void *context, int process_directory, uint32_t descriptor);
