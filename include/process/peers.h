// Who is at the other end of a process's descriptors, as far as /proc tells.
#pragma once

#include "base/memory.h"
#include "process/sleeper.h"

#include "peer.h"

// A quicker and surer way than /proc's tables of sockets, where there is one.
typedef struct {
    Peer (*describe)(const void *context, int process_directory, uint32_t descriptor);
    const void *context;
} PeerOracle;

typedef struct Peers Peers;

// `oracle` may be empty.
Peers *peers_create(pid_t pid, PeerOracle oracle);
void peers_destroy(Peers *peers);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Peers, peers_destroy)

Peer peers_describe(Peers *peers, uint32_t descriptor);
// Whether the process has accepted this socket, and its client is not known to have gone. Only TCP
// tells that. It needs no oracle.
bool peers_is_connected_client(Peers *peers, uint32_t descriptor);
// What a thread waits for in that system call.
Peer peers_describe_call(Peers *peers, const Sleeper *sleeper);
