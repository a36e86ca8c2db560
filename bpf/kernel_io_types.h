// The fields that we read of the kernel's files and sockets. libbpf relocates them.
#pragma once

#include "kernel_types.h"

// These numbers are the same on every CPU that we support.
enum {
    FILE_TYPE_BITS = 0170000,
    FILE_TYPE_SOCKET = 0140000,
    FILE_TYPE_REGULAR = 0100000,
    FILE_TYPE_BLOCK_DEVICE = 0060000,
    FILE_TYPE_DIRECTORY = 0040000,
    FILE_TYPE_DEVICE = 0020000,
    FILE_TYPE_PIPE = 0010000,
    FILE_NEVER_BLOCKS = 04000,

    FAMILY_UNIX = 1,
    FAMILY_IPV4 = 2,
    FAMILY_IPV6 = 10,
    SOCKET_STREAM = 1,
    SOCKET_LISTENS = 10,    // TCP_LISTEN, which Unix sockets use too
    SOCKET_READ_CLOSED = 1, // RCV_SHUTDOWN
    ANONYMOUS_FILE_SYSTEM = 0x09041934,
};

struct super_block {
    unsigned long s_magic;
} RELOCATED;

struct inode {
    unsigned short i_mode;
    struct super_block *i_sb;
} RELOCATED;

struct file {
    struct inode *f_inode;
    unsigned int f_flags;
} RELOCATED;

struct fdtable {
    unsigned int max_fds;
    struct file **fd;
} RELOCATED;

struct files_struct {
    struct fdtable *fdt;
} RELOCATED;

struct sk_buff {
    __s64 tstamp;
} RELOCATED;

struct sk_buff_head {
    struct sk_buff *next;
} RELOCATED;

struct in6_addr {
    __u8 bytes[16];
};

struct sock_common {
    __u32 skc_daddr;
    __u16 skc_dport;
    unsigned short skc_family;
    unsigned char skc_state;
    struct in6_addr skc_v6_daddr;
} RELOCATED;

struct sock {
    struct sock_common __sk_common;
    struct sk_buff_head sk_receive_queue;
    __u32 sk_max_ack_backlog;
    __u16 sk_type;
    __u16 sk_protocol;
    __u8 sk_shutdown;
} RELOCATED;

struct inet_bind_bucket {
    signed char fastreuse; // -1 if the kernel picked its port for a connect
} RELOCATED;

struct inet_connection_sock {
    struct inet_bind_bucket *icsk_bind_hash;
} RELOCATED;

struct tcp_sock {
    __u32 snd_nxt;
    __u32 write_seq;
    __u32 mss_cache;
    __u32 packets_out;
    __u8 nonagle : 4;
    __u64 tcp_mstamp;    // of its latest packet in either direction, in microseconds
    __u64 tcp_wstamp_ns; // when it last sent data
} RELOCATED;

struct sockaddr_un {
    char sun_path[108];
} RELOCATED;

typedef struct refcount_struct {
    atomic_t refs;
} RELOCATED refcount_t;

struct unix_address {
    refcount_t refcnt;
    int len;
    struct sockaddr_un name[1];
} RELOCATED;

struct unix_sock {
    struct unix_address *addr;
    struct sock *peer;
} RELOCATED;

struct socket {
    struct sock *sk;
} RELOCATED;

struct socket_alloc {
    struct socket socket;
    struct inode vfs_inode;
} RELOCATED;
