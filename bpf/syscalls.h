// The programs that run as system calls begin and end, for -e requests and -e io. The kernel runs
// them for every process, so each first rules out most calls by number, and then by process.
#pragma once

#include "waits.h"

#define PEEKS 2     // MSG_PEEK
#define SHUT_READ 0 // SHUT_RD
// To time a call takes two more looks at the clock, so one in this many is timed for them all.
#define TIMED_CALL_BITS 3

const volatile __u8 call_kinds[MAX_CALL_NUMBERS];

CAPTURE_INLINE CallKind kind_of_call(__u64 number) {
    KEEP_CHECKED(number);
    return number < MAX_CALL_NUMBERS ? call_kinds[number] : CALL_IGNORED;
}

// The golden ratio keeps this from falling in step with a program's own pattern of calls.
CAPTURE_INLINE int is_timed(const Call *call) {
    return call->count * 0x9e3779b9U >> (32 - TIMED_CALL_BITS) == 0;
}

CAPTURE_INLINE __u64 time_since(ProbeMoment started) {
    ProbeMoment now = probe_moment();
    return now.delay == started.delay ? now.time - started.time : 0;
}

CAPTURE_INLINE int blocks(const Descriptor *descriptor) {
    struct file *file = descriptor->file;
    return descriptor->kind == PEER_FILE || !(BPF_CORE_READ(file, f_flags) & FILE_NEVER_BLOCKS);
}

// What can be seen only before the call.
CAPTURE_INLINE void prepare_to_read(Call *call, Descriptor *descriptor) {
    int may_be_request = descriptor->kind == PEER_CLIENT && descriptor->protocol != PROTOCOL_OTHER;
    if (may_be_request)
        call->stride = descriptor->phase == PHASE_READING ? descriptor->stride : draw_stride();
    if (descriptor->socket && (call->stride || descriptor->waiters[TO_READ].is_timed))
        call->unread = unread_time(descriptor->socket, call->entered.time);
    __u64 since_sent = connection_catch_up(call, descriptor);
    if (descriptor->waiters[TO_READ].epoll)
        end_wait(call, descriptor, TO_READ, since_sent ? since_sent : call->unread);
    else if (waits_trigger != NO_TRIGGER && descriptor->kind == PEER_INTERNET)
        call->is_held = nagle_holds_bytes(descriptor->socket);
}

CAPTURE_INLINE void prepare_to_write(Call *call, Descriptor *descriptor) {
    struct sock *socket = descriptor->socket;
    if (descriptor->waiters[TO_WRITE].epoll)
        end_wait(call, descriptor, TO_WRITE,
                 socket ? writable_time(socket, call->entered.time) : 0);
    if (descriptor->phase == PHASE_READING && descriptor->stride)
        call->has_hung_up = BPF_CORE_READ(socket, sk_shutdown) & SOCKET_READ_CLOSED;
    // Of a request that is only counted, all that matters is that its answer has begun.
    if (descriptor->phase != PHASE_IDLE && !descriptor->stride && call_writes(call->kind)) {
        descriptor->phase = PHASE_ANSWERING;
        call->kind = CALL_IGNORED;
    }
}

CAPTURE_INLINE void prepare_to_close(Call *call, Descriptor *descriptor) {
    if (descriptor->protocol == PROTOCOL_HTTP_1) {
        connection_catch_up(call, descriptor);
        tell_of_connection(call, descriptor, TRAFFIC_CLOSE, 0, call->entered.time);
        descriptor->protocol = PROTOCOL_OTHER;
        descriptor->phase = PHASE_IDLE;
    }
    if (call->kind != CALL_CLOSE)
        return;
    end_wait(call, descriptor, TO_READ, 0);
    end_wait(call, descriptor, TO_WRITE, 0);
    forget_descriptor(call);
}

CAPTURE_INLINE void prepare_call(Call *call, struct task_struct *task) {
    CallKind kind = call->kind;
    if (kind == CALL_POLL && call->arguments[1] == 1 && waits_trigger != NO_TRIGGER)
        choose_polled(call);
    if (kind == CALL_SELECT && caller_is_without_threads(&call->caller)) {
        note_selected(call, call->arguments[1]);
        note_selected(call, call->arguments[2]);
    }
    Descriptor *descriptor = NULL;
    if (kind == CALL_CLOSE)
        descriptor = known_descriptor(call);
    else if (call->key.number != ~0U)
        descriptor = descriptor_of(call, task);
    if (!descriptor)
        return;
    if (call_reads(kind))
        prepare_to_read(call, descriptor);
    else if (call_writes(kind) || kind == CALL_GET_OPTION || kind == CALL_CONNECT)
        prepare_to_write(call, descriptor);
    else if (kind == CALL_CLOSE || (kind == CALL_SHUT_DOWN && call->arguments[1] != SHUT_READ))
        prepare_to_close(call, descriptor);
    else if (kind == CALL_POLL && descriptor->kind == PEER_INTERNET)
        call->is_held = nagle_holds_bytes(descriptor->socket);
}

// NULL unless the thread is a target's. One that is stays so.
CAPTURE_INLINE Call *call_of(struct task_struct *task) {
    Call *call = bpf_task_storage_get(&calls, task, NULL, 0);
    if (call && call->exec_count == task->self_exec_id + 1)
        return call;
    __u32 pid = current_id(task->group_leader);
    call = is_target(pid) ? bpf_task_storage_get(&calls, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE)
                          : NULL;
    if (!call)
        return NULL;
    call->exec_count = task->self_exec_id + 1;
    call->caller = (CallerTask){0};
    call->key = (ProgramKey){task->group_leader->start_boottime + task->self_exec_id, pid};
    return call;
}

SEC("tp_btf/sys_enter")
int on_syscall_entry(__u64 *context) {
    CallKind kind = kind_of_call(context[1]);
    if (kind == CALL_IGNORED)
        return 0;
    const struct pt_regs___of_syscall *registers = (const void *)context[0];
    struct task_struct *task = bpf_get_current_task_btf();
    if (stamps_unix_writes && call_writes(kind))
        stamp_unix_write(task, (__u32)SYSCALL_ARGUMENT_1(registers));
    Call *call = call_of(task);
    if (!call || (kind == CALL_RESTART && !call->may_restart))
        return 0;
    kind = kind == CALL_RESTART ? CALL_POLL : kind;
    call->entered = probe_moment();
    call->sleeps = task->nvcsw;
    call->arguments[0] = SYSCALL_ARGUMENT_1(registers);
    call->arguments[1] = SYSCALL_ARGUMENT_2(registers);
    call->arguments[2] = SYSCALL_ARGUMENT_3(registers);
    call->arguments[3] = SYSCALL_ARGUMENT_4(registers);
    call->key.number = kind < CALL_ACCEPT ? (__u32)call->arguments[0] : ~0U;
    call->kind = kind;
    call->count++;
    call->unread = call->stride = call->has_hung_up = call->is_held = call->is_charged = 0;
    prepare_call(call, task);
    if (is_timed(call))
        call->cost = time_since(call->entered);
    return 0;
}

CAPTURE_INLINE int only_peeks(const Call *call) {
    return (call->kind == CALL_RECEIVE && call->arguments[3] & PEEKS) ||
           (call->kind == CALL_READ_MESSAGE && call->arguments[2] & PEEKS);
}

// For a call whose first argument is the descriptor.
VERIFIED_ONCE int finish_transfer(Call *call, Descriptor *descriptor, int has_slept, long result) {
    if (!call || !descriptor)
        return 0;
    CallKind kind = call->kind;
    Wait *wait = &call->wait;
    *wait = (Wait){WAIT_NONE, call_reads(kind) ? TO_READ : TO_WRITE, NO_EPOLL};
    if (kind == CALL_CONNECT) {
        struct file *file = descriptor->file;
        descriptor->kind = peer_kind_of(BPF_CORE_READ(file, f_inode));
    }
    if (result == ERROR_TRY_AGAIN || result == ERROR_IN_PROGRESS)
        wait->sign = WAIT_WOULD_BEGIN;
    else if (waits_trigger != NO_TRIGGER && has_slept && blocks(descriptor) &&
             !is_idle_wait(descriptor, *wait))
        wait->sign = WAIT_WAS_IN_CALL;
    if (descriptor->kind == PEER_CLIENT && call_reads(kind) && !only_peeks(call))
        connection_read(call, descriptor, result, call->left.time);
    else if (descriptor->kind == PEER_CLIENT && call_writes(kind))
        connection_written(call, descriptor, result, call->left.time);
    return 0;
}

// If the call tells of a descriptor, this makes that its own.
CAPTURE_INLINE Wait find_descriptor(Call *call, int has_slept, long result) {
    CallKind kind = call->kind;
    Wait wait = {has_slept ? WAIT_WAS_IN_CALL : WAIT_NONE, TO_READ, NO_EPOLL};
    if (kind == CALL_ACCEPT && result >= 0) {
        call->key.number = (__u32)result;
        forget_descriptor(call);
    } else if (kind == CALL_EPOLL_CONTROL && result == 0) {
        call->key.number = (__u32)call->arguments[2];
    } else if (kind == CALL_POLL && (has_slept || (result == 0 && call->arguments[1] == 1))) {
        wait.direction = choose_polled(call);
        wait.sign = has_slept ? WAIT_WAS_IN_CALL : WAIT_WOULD_BEGIN;
    } else if (kind == CALL_SELECT && has_slept && result > 0) {
        choose_selected(call);
    } else if (kind == CALL_WAIT_FOR_PID) {
        wait.child = result > 0 ? (__u32)result : 0;
    } else if (kind == CALL_WAIT_FOR_ID) {
        wait.child = call->arguments[0] == WAITS_FOR_PID ? (__u32)call->arguments[1] : 0;
    } else {
        call->key.number = ~0U;
    }
    return wait;
}

VERIFIED_ONCE int finish_other_call(Call *call, int has_slept, long result) {
    if (!call)
        return 0;
    call->wait = find_descriptor(call, has_slept, result);
    CallKind kind = call->kind;
    Descriptor *descriptor =
        call->key.number == ~0U ? NULL : descriptor_of(call, bpf_get_current_task_btf());
    if (descriptor && kind == CALL_ACCEPT)
        descriptor->kind = PEER_CLIENT;
    if (descriptor && kind == CALL_EPOLL_CONTROL)
        call->wait = wait_of_epoll_control(call, descriptor, call->left.time);
    // The timer manager polls a pipe and an eventfd, in a foreign call like any other.
    int is_of_runtime = descriptor && kind == CALL_POLL && call->arguments[1] > 1 &&
                        !peer_kind_is_socket(descriptor->kind);
    if (kind == CALL_ACCEPT || is_of_runtime || (!descriptor && kind < CALL_WAIT_FOR_PID))
        call->wait.sign = WAIT_NONE;
    return 0;
}

SEC("tp_btf/sys_exit")
int on_syscall_exit(__u64 *context) {
    CallKind kind = kind_of_call(SYSCALL_NUMBER((const struct pt_regs___of_syscall *)context[0]));
    if (kind == CALL_IGNORED || kind == CALL_CLOSE || kind == CALL_SHUT_DOWN ||
        kind == CALL_GET_OPTION)
        return 0;
    struct task_struct *task = bpf_get_current_task_btf();
    Call *call = bpf_task_storage_get(&calls, task, NULL, 0);
    kind = kind == CALL_RESTART ? CALL_POLL : kind;
    // A call that began before the tracing did has no entry.
    if (!call || call->kind != kind)
        return 0;
    call->left = probe_moment();
    call->wait = (Wait){WAIT_NONE};
    call->is_interrupted = is_interruption((long)context[1]);
    call->may_restart = kind == CALL_POLL && (long)context[1] == ERROR_RESTART_BLOCK;
    int has_slept = task->nvcsw != call->sleeps;
    if (kind < CALL_ACCEPT)
        finish_transfer(call, known_descriptor(call), has_slept, (long)context[1]);
    else
        finish_other_call(call, has_slept, (long)context[1]);
    if (waits_trigger != NO_TRIGGER && call->wait.sign != WAIT_NONE)
        consider_wait(call, known_descriptor(call));
    if (waits_trigger != NO_TRIGGER && call->wait.stride)
        capture_wait(call, task);
    call->is_charged |= call->wait.stride != 0;
    call->kind = CALL_IGNORED;
    ProbeMeter *meter = call->is_charged && is_timed(call) ? syscall_meter() : NULL;
    if (meter)
        __sync_fetch_and_add(&meter->spent, (call->cost + time_since(call->left))
                                                << TIMED_CALL_BITS);
    return 0;
}
