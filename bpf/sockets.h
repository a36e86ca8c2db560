// What the kernel knows of a descriptor: who is at its other end, and when their bytes came.
#pragma once

#include "kernel_io_types.h"
#include "peer.h"

#include <bpf/bpf_endian.h>

#define PROTOCOL_TCP 6

// The kernel stamps packets by the wall clock, and BPF has only TAI, which is this much ahead.
__s64 tai_offset;
// Set once a target has used a Unix socket for a request or a wait.
__u8 stamps_unix_writes;

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 1);
    __type(key, __u64);
    __type(value, __u64);
} unix_arrivals SEC(".maps"); // by socket: when its oldest unread bytes were written

CAPTURE_INLINE struct file *file_at(struct task_struct *task, __u32 descriptor) {
    struct fdtable *table = task->files->fdt;
    struct file *file = NULL;
    if (descriptor < table->max_fds)
        bpf_probe_read_kernel(&file, sizeof(void *), table->fd + descriptor);
    return file;
}

// NULL unless it is a socket. Going by the inode also serves for a file opened with O_PATH.
CAPTURE_INLINE struct sock *socket_of(struct inode *inode) {
    if ((BPF_CORE_READ(inode, i_mode) & FILE_TYPE_BITS) != FILE_TYPE_SOCKET)
        return NULL;
    struct socket_alloc *both =
        (void *)((char *)inode - bpf_core_field_offset(struct socket_alloc, vfs_inode));
    return BPF_CORE_READ(both, socket.sk);
}

// A kernel may have Unix sockets in a module, whose types we do not load.
CAPTURE_INLINE int is_unix(struct sock *socket) {
    return bpf_core_type_exists(struct unix_sock) &&
           BPF_CORE_READ(socket, __sk_common.skc_family) == FAMILY_UNIX;
}

CAPTURE_INLINE int is_tcp(struct sock *socket) {
    return BPF_CORE_READ(socket, sk_protocol) == PROTOCOL_TCP &&
           BPF_CORE_READ(socket, sk_type) == SOCKET_STREAM;
}

// An accepted socket shares its listener's address. A client seldom has one, and never shares it.
CAPTURE_INLINE PeerKind unix_peer_kind(struct unix_sock *socket) {
    struct unix_address *own = BPF_CORE_READ(socket, addr);
    struct unix_sock *peer = (void *)BPF_CORE_READ(socket, peer);
    int has_named_peer = peer && BPF_CORE_READ(peer, addr);
    if (own && peer && (!has_named_peer || BPF_CORE_READ(own, refcnt.refs.counter) > 1))
        return PEER_CLIENT;
    return has_named_peer ? PEER_UNIX : PEER_SOCKET;
}

// An accepted TCP socket is a copy of its listener, and so has a backlog, unless that was 0. An
// address must never be a client's, so a peer is named only if the socket is sure to have
// connected.
CAPTURE_INLINE PeerKind internet_peer_kind(struct sock *socket) {
    if (!is_tcp(socket))
        return PEER_SOCKET;
    if (BPF_CORE_READ(socket, sk_max_ack_backlog))
        return PEER_CLIENT;
    struct inet_connection_sock *connection = (void *)socket;
    return BPF_CORE_READ(connection, icsk_bind_hash, fastreuse) < 0 ? PEER_INTERNET : PEER_SOCKET;
}

static __attribute__((noinline)) PeerKind peer_kind_of(struct inode *inode) {
    struct sock *socket = socket_of(inode);
    __u32 type = BPF_CORE_READ(inode, i_mode) & FILE_TYPE_BITS;
    if (!socket && BPF_CORE_READ(inode, i_sb, s_magic) == ANONYMOUS_FILE_SYSTEM)
        return PEER_UNKNOWN;
    if (type == FILE_TYPE_REGULAR || type == FILE_TYPE_DIRECTORY || type == FILE_TYPE_BLOCK_DEVICE)
        return PEER_FILE;
    if (!socket)
        return type == FILE_TYPE_PIPE     ? PEER_PIPE
               : type == FILE_TYPE_DEVICE ? PEER_DEVICE
                                          : PEER_UNKNOWN;
    if (BPF_CORE_READ(socket, __sk_common.skc_state) == SOCKET_LISTENS)
        return PEER_LISTENER;
    if (is_unix(socket))
        return unix_peer_kind((void *)socket);
    __u32 family = BPF_CORE_READ(socket, __sk_common.skc_family);
    if ((family != FAMILY_IPV4 && family != FAMILY_IPV6) ||
        !BPF_CORE_READ(socket, __sk_common.skc_dport))
        return PEER_SOCKET;
    return internet_peer_kind(socket);
}

CAPTURE_INLINE void describe_internet_peer(struct sock *socket, Peer *out) {
    struct sock_common *common = (void *)socket;
    out->port = bpf_ntohs(BPF_CORE_READ(common, skc_dport));
    out->size = IPV4_BYTES;
    bpf_core_read(out->name, IPV4_BYTES, &common->skc_daddr);
    if (!bpf_core_field_exists(common->skc_v6_daddr) ||
        BPF_CORE_READ(common, skc_family) != FAMILY_IPV6)
        return;
    out->size = IPV6_BYTES;
    bpf_core_read(out->name, IPV6_BYTES, &common->skc_v6_daddr);
}

CAPTURE_INLINE void describe_unix_peer(struct unix_sock *socket, Peer *out) {
    struct unix_sock *peer = (void *)BPF_CORE_READ(socket, peer);
    struct unix_address *address = BPF_CORE_READ(peer, addr);
    __u64 size = (__u32)BPF_CORE_READ(address, len) - sizeof(__u16); // without its family
    KEEP_CHECKED(size);
    if (size <= sizeof out->name &&
        bpf_probe_read_kernel(out->name, size,
                              (char *)address + bpf_core_field_offset(struct unix_address, name) +
                                  sizeof(__u16)) == 0)
        out->size = (__u32)size;
}

// `out` is all zeroes.
CAPTURE_INLINE void describe_peer(struct inode *inode, Peer *out) {
    out->kind = peer_kind_of(inode);
    struct sock *socket = socket_of(inode);
    if (out->kind == PEER_INTERNET) {
        describe_internet_peer(socket, out);
    } else if (out->kind == PEER_UNIX && is_unix(socket)) {
        describe_unix_peer((void *)socket, out);
    }
}

// NULL if there is nothing to read.
CAPTURE_INLINE struct sk_buff *oldest_unread(struct sock *socket) {
    struct sk_buff *first = BPF_CORE_READ(socket, sk_receive_queue.next);
    return (void *)first == __builtin_preserve_access_index(&socket->sk_receive_queue) ? NULL
                                                                                       : first;
}

CAPTURE_INLINE void ask_for_unix_stamps(struct sock *socket) {
    __u64 none = 0;
    bpf_map_update_elem(&unix_arrivals, &socket, &none, BPF_NOEXIST);
    stamps_unix_writes = 1;
}

// Unix sockets stamp nothing, so we do, in whichever process writes to one. A request may come
// before its connection is accepted, so every socket with an address of its own gets stamps
// unasked.
CAPTURE_INLINE void stamp_unix_write(struct task_struct *task, __u32 descriptor) {
    struct file *file = file_at(task, descriptor);
    struct sock *socket = socket_of(BPF_CORE_READ(file, f_inode));
    if (!socket || !is_unix(socket))
        return;
    struct sock *peer = BPF_CORE_READ((struct unix_sock *)socket, peer);
    if (!peer || oldest_unread(peer))
        return;
    __u64 now = bpf_ktime_get_ns();
    __u64 *written = bpf_map_lookup_elem(&unix_arrivals, &peer);
    if (written)
        *written = now;
    else if (BPF_CORE_READ((struct unix_sock *)peer, addr))
        bpf_map_update_elem(&unix_arrivals, &peer, &now, BPF_ANY);
}

// How long a socket's oldest unread bytes have lain there, or 0. TCP's own time of its latest
// packet will not do, since a delayed acknowledgement moves that.
static __attribute__((noinline)) __u64 unread_time(struct sock *socket, __u64 now) {
    struct sk_buff *first = oldest_unread(socket);
    if (!first)
        return 0;
    __s64 stamp = BPF_CORE_READ(first, tstamp);
    if (stamp) {
        __s64 age = (__s64)bpf_ktime_get_tai_ns() - tai_offset - stamp;
        return age > 0 && (__u64)age < now ? age : 0;
    }
    if (!is_unix(socket))
        return 0;
    stamps_unix_writes = 1;
    __u64 *written = bpf_map_lookup_elem(&unix_arrivals, &socket);
    __u64 age = written && *written && *written < now ? now - *written : 0;
    if (written)
        *written = 0;
    return age;
}

// A TCP socket becomes writable through a packet, so it has been so for at least this long.
CAPTURE_INLINE __u64 writable_time(struct sock *socket, __u64 now) {
    __u64 latest = 1000 * BPF_CORE_READ((struct tcp_sock *)socket, tcp_mstamp);
    return is_tcp(socket) && latest < now ? now - latest : 0;
}

// How long ago a TCP socket last sent data.
CAPTURE_INLINE __u64 time_since_sending(struct sock *socket, __u64 now) {
    __u64 latest = BPF_CORE_READ((struct tcp_sock *)socket, tcp_wstamp_ns);
    return latest < now ? now - latest : 0;
}

// Without TCP_NODELAY, less than a full segment is not sent until all before it is acknowledged.
CAPTURE_INLINE int nagle_holds_bytes(struct sock *socket) {
    struct tcp_sock *tcp = (void *)socket;
    __u32 unsent = BPF_CORE_READ(tcp, write_seq) - BPF_CORE_READ(tcp, snd_nxt);
    return unsent > 0 && is_tcp(socket) && unsent < BPF_CORE_READ(tcp, mss_cache) &&
           BPF_CORE_READ(tcp, packets_out) > 0 && !BPF_CORE_READ_BITFIELD_PROBED(tcp, nonagle);
}

// User space runs this itself, for a descriptor of a target that it has opened through /proc.
SEC("syscall")
int describe_descriptor(PeerQuery *query) {
    Peer peer = {0};
    struct file *file = file_at(bpf_get_current_task_btf(), (__u32)query->descriptor);
    describe_peer(BPF_CORE_READ(file, f_inode), &peer);
    query->peer = peer;
    return 0;
}
