// What lies at the other end of a descriptor. Shared by the BPF program and user space.
#pragma once

#include <linux/types.h>

typedef enum {
    PEER_UNKNOWN, // or one of the runtime's own, such as a timer
    PEER_INTERNET,
    PEER_UNIX,
    PEER_CLIENT, // a connection that the program has accepted. Its address is never read
    PEER_LISTENER,
    PEER_SOCKET, // one whose other end has no address
    PEER_PIPE,
    PEER_FILE,
    PEER_DEVICE,
    PEER_CHILD,
} PeerKind;

enum { PEER_NAME_BYTES = 112, IPV6_BYTES = 16, IPV4_BYTES = 4 };

typedef struct {
    __u16 kind;
    __u16 port;
    __u32 size; // of what follows
    // An address; a Unix socket's path, which starts with NUL if it is abstract; or a child's name.
    // A file's path is left out, since it may be made of what a user has sent.
    char name[PEER_NAME_BYTES];
} Peer;

// What the program describe_descriptor is asked, and answers.
typedef struct {
    __u64 descriptor; // ours, opened with O_PATH
    Peer peer;
} PeerQuery;

static inline int peer_kind_is_socket(__u32 kind) {
    return kind >= PEER_INTERNET && kind <= PEER_SOCKET;
}
