// Times a Haskell thread's waits for descriptors and children, for syscalls.h. There are three
// kinds:
//
// - In the threaded runtime, a thread hands its descriptor to an I/O manager with a one-shot
//   epoll_ctl, which it calls itself (GHC.Event.Manager, in base). The wait is over when the
//   descriptor is next used, or before that when its bytes arrived.
// - The other runtime makes no call for that. There a wait begins with a call that would block, and
//   counts only if the scheduler's `select` has then had the descriptor.
// - A foreign call sleeps in the kernel, which shows when it returns.
#pragma once

#include "connections.h"

#define EPOLL_READABLE 1
#define EPOLL_WRITABLE 4
#define EPOLL_ONE_SHOT (1U << 30)
#define EPOLL_DELETE 2
#define WAITS_FOR_PID 1 // P_PID
#define MAX_POLLED 8
#define NO_EPOLL (~0U)

typedef struct {
    char name[16];
} ChildName;

// A child is gone by the time that a wait for it returns.
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, ChildName);
} child_names SEC(".maps"); // by the pid that its parent knows it by

CAPTURE_INLINE __u32 pid_at_level(struct task_struct *task, __u32 level) {
    struct pid *pid = BPF_CORE_READ(task, group_leader, thread_pid);
    struct upid *number = __builtin_preserve_access_index(&pid->numbers[0]);
    number = (void *)((char *)number + level * bpf_core_type_size(struct upid));
    return (__u32)BPF_CORE_READ(number, nr);
}

// As the last thread of a process exits.
CAPTURE_INLINE void note_child_exit(struct task_struct *task) {
    struct task_struct *parent = BPF_CORE_READ(task, real_parent);
    if (waits_trigger == NO_TRIGGER || !is_target(visible_pid(parent)))
        return;
    __u32 pid = pid_at_level(task, BPF_CORE_READ(parent, thread_pid, level));
    ChildName child = {0};
    BPF_CORE_READ_STR_INTO(&child.name, task, group_leader, comm);
    bpf_map_update_elem(&child_names, &pid, &child, BPF_ANY);
}

CAPTURE_INLINE __u64 *selected_word(Call *call) {
    __u64 index = call->key.number / 64;
    KEEP_CHECKED(index);
    return &call->selected[index % SELECTED_WORDS];
}

static __attribute__((noinline)) int note_selected(Call *call, __u64 set) {
    __u64 words[SELECTED_WORDS];
    if (!set || bpf_probe_read_user(words, sizeof words, (const void *)set) != 0)
        return 0;
#pragma unroll
    for (int i = 0; i < SELECTED_WORDS; i++)
        call->selected[i] |= words[i];
    return 0;
}

// `age` is how long ago the descriptor became ready.
static __attribute__((noinline)) int end_wait(Call *call, Descriptor *descriptor,
                                              Direction direction, __u64 age) {
    Waiter waiter = descriptor->waiters[direction & 1];
    descriptor->waiters[direction & 1] = (Waiter){0};
    if (!waiter.is_timed)
        return 0;
    call->is_charged = 1;
    TrafficRecord record = traffic_record(call, TRAFFIC_READY, waits_trigger, call->entered.time);
    record.age = age;
    record.detail = direction;
    record.stride = waiter.epoll != NO_EPOLL || *selected_word(call) >> call->key.number % 64 & 1;
    if (!send_traffic(&record, sizeof record))
        count_loss(waits_trigger);
    return 0;
}

// One call may add a wait, and cancel or keep the one in the other direction.
CAPTURE_INLINE Wait wait_of_epoll_control(Call *call, Descriptor *descriptor, __u64 now) {
    __u32 events = call->arguments[1] == EPOLL_DELETE ? 0 : (__u32)user_word(call->arguments[3]);
    Wait wait = {WAIT_NONE, .epoll = (__u32)call->arguments[0] + 1};
#pragma unroll
    for (Direction direction = TO_READ; direction <= TO_WRITE; direction++) {
        __u32 is_wanted = events & (direction == TO_READ ? EPOLL_READABLE : EPOLL_WRITABLE);
        if (!is_wanted && descriptor->waiters[direction].epoll == wait.epoll)
            end_wait(call, descriptor, direction, 0);
        if (is_wanted && events & EPOLL_ONE_SHOT && !descriptor->waiters[direction].epoll) {
            wait.sign = WAIT_BEGINS;
            wait.direction = direction;
        }
    }
    if (events & EPOLL_READABLE)
        connection_awaits(call, descriptor, now);
    return wait;
}

// Makes the call's descriptor the one that woke it, or else its first.
CAPTURE_INLINE Direction choose_polled(Call *call) {
    struct {
        __u32 descriptor;
        __u16 wanted;
        __u16 happened;
    } polled[MAX_POLLED] = {0};
    __u64 size = (call->arguments[1] < MAX_POLLED ? call->arguments[1] : MAX_POLLED) * WORD;
    KEEP_CHECKED(size);
    if (size <= sizeof polled)
        bpf_probe_read_user(polled, size, (const void *)call->arguments[0]);
    Direction direction = TO_READ;
#pragma unroll
    for (int i = MAX_POLLED; i-- > 0;) {
        if (polled[i].happened || (i == 0 && call->key.number == ~0U && size)) {
            call->key.number = polled[i].descriptor;
            direction = polled[i].wanted & EPOLL_WRITABLE ? TO_WRITE : TO_READ;
        }
    }
    return direction;
}

static long find_selected(__u64 index, Call **loop) {
    Call *call = *loop;
    __u64 set = index < SELECTED_WORDS ? call->arguments[1] : call->arguments[2];
    __u64 first = index % SELECTED_WORDS * 64;
    __u64 word = set && first < (__u32)call->arguments[0] ? user_word(set + first / 8) : 0;
    if (!word)
        return LOOP_GO_ON;
    // Counts the bits below the lowest that is set, with no branch for the verifier to follow.
    word = (word & -word) - 1;
    word -= word >> 1 & 0x5555555555555555;
    word = (word & 0x3333333333333333) + (word >> 2 & 0x3333333333333333);
    word = (word + (word >> 4)) & 0x0f0f0f0f0f0f0f0f;
    call->key.number = (__u32)(first + (word * 0x0101010101010101 >> 56));
    return LOOP_STOP;
}

// Makes the call's descriptor the lowest that is left in its sets.
CAPTURE_INLINE void choose_selected(Call *call) {
    bpf_loop(2 * SELECTED_WORDS, find_selected, &call, 0);
}

// A server that has no request in hand only waits for the next.
CAPTURE_INLINE int is_idle_wait(const Descriptor *descriptor, Wait wait) {
    return descriptor->kind == PEER_UNKNOWN || descriptor->kind == PEER_LISTENER ||
           (descriptor->kind == PEER_CLIENT && wait.direction == TO_READ &&
            descriptor->phase != PHASE_READING);
}

// Sets the wait's stride if it is to be captured. `descriptor` is NULL for a child.
VERIFIED_ONCE int consider_wait(Call *call, Descriptor *descriptor) {
    if (!call)
        return 0;
    Wait *wait = &call->wait;
    int is_over = wait->sign == WAIT_WAS_IN_CALL;
    int only_would = wait->sign == WAIT_WOULD_BEGIN;
    if (only_would && call->caller.task && !caller_is_without_threads(&call->caller))
        return 0;
    // It may have begun to listen since it was first seen.
    struct file *file = descriptor && descriptor->kind == PEER_SOCKET ? descriptor->file : NULL;
    if (descriptor && file)
        descriptor->kind = peer_kind_of(BPF_CORE_READ(file, f_inode));
    if (!is_over)
        call->is_held = descriptor && descriptor->socket && wait->direction == TO_READ &&
                        nagle_holds_bytes(descriptor->socket);
    if (descriptor && is_idle_wait(descriptor, *wait) && !call->is_held)
        return 0;
    wait->thread = calling_thread(&call->caller, call->left.time);
    if (!wait->thread || (only_would && !caller_is_without_threads(&call->caller)))
        return 0;
    wait->stride = stride_of_thread(call, wait->thread);
    if (descriptor && !is_over)
        descriptor->waiters[wait->direction & 1] = (Waiter){wait->epoll};
    if (only_would)
        *selected_word(call) &= ~(1ULL << call->key.number % 64);
    return 0;
}

CAPTURE_INLINE void describe_child(__u32 pid, Peer *out) {
    const ChildName *child = bpf_map_lookup_elem(&child_names, &pid);
    out->kind = PEER_CHILD;
    if (!child)
        return;
    out->size = sizeof *child;
    __builtin_memcpy(out->name, child, sizeof *child);
    bpf_map_delete_elem(&child_names, &pid);
}

// `now` is the time of its snapshot.
VERIFIED_ONCE int describe_wait(const Call *call, __u64 now, WaitHit *hit) {
    if (!call || !hit)
        return 0;
    __builtin_memset(hit, 0, sizeof *hit);
    hit->since_start = now - call->entered.time;
    hit->since_end = now - call->left.time + call->left.delay - call->entered.delay;
    hit->descriptor = call->key.number;
    hit->thread = call->wait.thread;
    hit->stride = call->wait.stride;
    hit->is_over = call->wait.sign == WAIT_WAS_IN_CALL;
    hit->is_unsure = call->wait.sign == WAIT_WOULD_BEGIN;
    hit->is_interrupted = call->is_interrupted;
    hit->is_writing = call->wait.direction == TO_WRITE;
    hit->is_held_by_nagle = call->is_held;
    Descriptor *descriptor = known_descriptor(call);
    if (!descriptor) {
        describe_child(call->wait.child, &hit->peer);
        return 0;
    }
    struct file *file = descriptor->file;
    if (descriptor->kind == PEER_CLIENT)
        hit->peer.kind = PEER_CLIENT;
    else
        describe_peer(BPF_CORE_READ(file, f_inode), &hit->peer);
    if (hit->is_over)
        return 0;
    descriptor->waiters[call->wait.direction & 1].is_timed = 1;
    if (hit->peer.kind == PEER_UNIX)
        ask_for_unix_stamps(descriptor->socket);
    return 0;
}

CAPTURE_INLINE void capture_wait(const Call *call, struct task_struct *task) {
    __u32 index = claim_state() - 1;
    CaptureState *state = bpf_map_lookup_elem(&probe_states, &index);
    if (!state) {
        count_loss(waits_trigger);
        return;
    }
    __u32 counter = begin_hit(state, task, call->key.pid, waits_trigger);
    if (keep_saved_registers(state, task))
        capture_user_stacks(state, task);
    WaitHit *hit = region_place(state);
    if (hit) {
        describe_wait(call, state->snapshot.time, hit);
        region_keep(state, hit, REGION_WaitHit, sizeof *hit);
    }
    capture_closures(state);
    send_snapshot(state);
    end_hit(state, index, counter);
}
