// What we keep on each descriptor and each OS thread of a target, for syscalls.h.
#pragma once

#include "calling_thread.h"
#include "sockets.h"
#include "syscall_types.h"

#define NO_TRIGGER 0xffff
#define SELECTED_WORDS 16 // in an fd_set

enum { ERROR_INTERRUPTED = -4, ERROR_TRY_AGAIN = -11, ERROR_IN_PROGRESS = -115 };
// The kernel's own, from this one down, for a call that a signal has cut short.
enum { ERROR_RESTART = -512, ERROR_RESTART_BLOCK = -516 };

const volatile __u16 requests_trigger = NO_TRIGGER;
const volatile __u16 waits_trigger = NO_TRIGGER;
// One more each time that tracing is turned on. What was noted before then has missed some calls.
__u32 tracing_round;

// A descriptor, or a Haskell thread.
typedef struct {
    __u64 program; // with `pid`, which one
    __u32 pid;
    __u32 number;
} ProgramKey;

typedef enum { PROTOCOL_UNKNOWN, PROTOCOL_HTTP_1, PROTOCOL_OTHER } Protocol;
typedef enum { PHASE_IDLE, PHASE_READING, PHASE_ANSWERING } RequestPhase;
typedef enum { TO_READ, TO_WRITE } Direction;

typedef struct {
    __u32 epoll; // the instance plus one; 0 unless a thread is known to wait
    __u32 is_timed;
} Waiter;

typedef struct Descriptor {
    struct file *file; // tells whether the number still means the same
    struct sock *socket;
    __u32 round;
    __u32 sequence;
    __u32 thread;      // that read the latest request
    __u32 read_bytes;  // that were copied since the program last wrote
    Waiter waiters[2]; // by Direction
    __u16 stride;      // of the latest request
    __u8 kind;         // a PeerKind
    __u8 protocol;
    __u8 phase;
    __u8 is_held; // the end of its latest answer is still unsent
    __u8 unused[2];
} Descriptor;

// What a call that returns has shown of a wait.
typedef enum { WAIT_NONE, WAIT_BEGINS, WAIT_WOULD_BEGIN, WAIT_WAS_IN_CALL } WaitSign;

typedef struct {
    WaitSign sign;
    Direction direction;
    __u32 epoll; // plus one
    __u32 child;
    __u32 thread;
    __u32 stride; // 0 unless it is to be captured
} Wait;

// The call that an OS thread is in.
typedef struct Call {
    __u64 exec_count; // plus one; the next two fields hold for that program
    CallerTask caller;
    ProgramKey key;
    __u64 arguments[4];
    ProbeMoment entered;
    ProbeMoment left;
    Wait wait;
    __u64 selected[SELECTED_WORDS]; // the descriptors that its calls of `select` have had
    __u64 sleeps;
    __u64 unread; // for how long the bytes that it reads had lain there
    __u64 cost;   // of its entry
    __u32 count;  // of all its calls
    __u16 stride; // for a request that it may begin
    __u8 kind;    // a CallKind
    __u8 has_hung_up;
    __u8 is_interrupted;
    __u8 may_restart; // it was a poll, and was interrupted
    __u8 is_held;     // by Nagle's algorithm, as it began
    __u8 is_charged;  // it is part of a request or a wait that is followed
} Call;

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 1);
    __type(key, ProgramKey);
    __type(value, Descriptor);
} descriptors SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, Call);
} calls SEC(".maps");

CAPTURE_INLINE ProbeMeter *syscall_meter(void) {
    __u32 index = SYSCALL_METER;
    return bpf_map_lookup_elem(&probe_meters, &index);
}

// Takes a request or a wait at random, as the budget allows. Returns how many it stands for, or 0.
CAPTURE_INLINE __u16 draw_stride(void) {
    const ProbeMeter *meter = syscall_meter();
    __u32 stride = meter ? (__u32)meter->stride : 1;
    return stride <= 1 ? 1 : bpf_get_prandom_u32() % stride == 0 ? stride : 0;
}

// Linux 6.1 takes no key from memory that a VERIFIED_ONCE function was given, so these copy it.
CAPTURE_INLINE Descriptor *known_descriptor(const Call *call) {
    ProgramKey key = call->key;
    return bpf_map_lookup_elem(&descriptors, &key);
}

CAPTURE_INLINE void forget_descriptor(const Call *call) {
    ProgramKey key = call->key;
    bpf_map_delete_elem(&descriptors, &key);
}

static __attribute__((noinline)) int add_descriptor(const Call *call, struct file *file) {
    ProgramKey key = call->key;
    struct inode *inode = BPF_CORE_READ(file, f_inode);
    Descriptor added = {file, socket_of(inode), tracing_round, .kind = peer_kind_of(inode)};
    return (int)bpf_map_update_elem(&descriptors, &key, &added, BPF_ANY);
}

// That of the call's key, which is added if need be; or NULL.
CAPTURE_INLINE Descriptor *descriptor_of(const Call *call, struct task_struct *task) {
    struct file *file = file_at(task, call->key.number);
    Descriptor *known = known_descriptor(call);
    if (known && known->file == file && known->round == tracing_round)
        return known;
    return file && add_descriptor(call, file) == 0 ? known_descriptor(call) : NULL;
}

CAPTURE_INLINE TrafficRecord traffic_record(const Call *call, TrafficType type, __u16 trigger,
                                            __u64 now) {
    return (TrafficRecord){
        sizeof(TrafficRecord),         SNAPSHOT_TRAFFIC, type, trigger, now, .pid = call->key.pid,
        .descriptor = call->key.number};
}

CAPTURE_INLINE int send_traffic(void *record, __u64 size) {
    return bpf_ringbuf_output(&snapshots, record, size, wakeup_after(size)) == 0;
}
