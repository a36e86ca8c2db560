// What syscalls.h shares with user space.
#pragma once

#include <linux/types.h>

// What a system call does. User space fills in a table of these by number.
typedef enum {
    CALL_IGNORED,
    // The second argument of these is a buffer, an array of iovec, or a msghdr.
    CALL_READ,
    CALL_RECEIVE, // has flags too
    CALL_READ_VECTOR,
    CALL_READ_MESSAGE,
    CALL_WRITE,
    CALL_WRITE_VECTOR,
    CALL_WRITE_MESSAGE,
    CALL_SEND_FILE,
    CALL_CONNECT,
    CALL_GET_OPTION, // which is how a program learns the result of a connect
    CALL_SYNC,       // or any other call that may block on a file
    CALL_SHUT_DOWN,
    CALL_CLOSE,
    // The first argument of the rest is no descriptor to wait for.
    CALL_ACCEPT,
    CALL_EPOLL_CONTROL,
    CALL_POLL,
    CALL_RESTART, // goes on with a poll, or a sleep, that a stop has cut short
    CALL_SELECT,
    CALL_WAIT_FOR_PID,
    CALL_WAIT_FOR_ID,
} CallKind;

// Where a system call puts the descriptors that it opens.
typedef enum {
    OPENS_NOTHING,
    OPENS_RESULT,
    OPENS_RESULT_IF_ASKED, // fcntl does for two of its commands
    OPENS_PIPE,            // two, at its first argument
    OPENS_SOCKET_PAIR,     // two, at its fourth
} OpeningKind;

enum {
    MAX_CALL_NUMBERS = 512,
    MAX_COPIED_READ = 16 * 1024,
    MAX_STRIDE = 1024,
    SYSCALL_METER = 1, // among the probes' meters
};

typedef enum {
    // Of a connection that the program has accepted.
    TRAFFIC_READ,    // its first bytes follow the record
    TRAFFIC_WRITE,   // `detail` is the status that the bytes begin with, or 0
    TRAFFIC_AWAIT,   // the program has found nothing to read since it last wrote
    TRAFFIC_SENT,    // the same, once the kernel has sent the last bytes, which it had held back
    TRAFFIC_HANG_UP, // a read or a write has failed for good; `detail` is 1 for a write
    TRAFFIC_CLOSE,
    TRAFFIC_TLS,
    TRAFFIC_HTTP_2,
    // Of any descriptor: the wait of an earlier WaitHit is over. `detail` is 1 if it was to write,
    // and `stride` 0 if it was none after all.
    TRAFFIC_READY,
} TrafficType;

// These are many and small, so they are no Snapshots. They begin as those do, and share their ring.
typedef struct {
    __u32 size; // with the bytes that follow
    __u8 kind;  // SNAPSHOT_TRAFFIC
    __u8 type;
    __u16 trigger;
    __u64 time; // when the call returned
    // How long before that the bytes arrived, or were handed to the kernel; or the wait ended.
    __u64 age;
    __u32 pid;
    __u32 descriptor;
    __u32 sequence; // counts a connection's records from 0, so that a loss shows
    __u32 thread;   // the Haskell thread that reads, or 0
    __u32 detail;   // of a read, its whole size
    // One request in this many is followed, as this one is. If 0, only the reads of it are sent.
    __u16 stride;
    __u8 is_first;    // read of a request
    __u8 has_hung_up; // the client had closed its end before this write
} TrafficRecord;

static inline int call_reads(__u32 kind) {
    return kind >= CALL_READ && kind <= CALL_READ_MESSAGE;
}

static inline int call_writes(__u32 kind) {
    return kind >= CALL_WRITE && kind <= CALL_SEND_FILE;
}
