#include "capture/syscall_tracer.h"

#include "base/clock.h"
#include "profile/event_traits.h"

#include "code_hints.h"
#include "sampler.skel.h"
#include "syscall_types.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#define MAX_DESCRIPTORS 65536
#define MAX_FOLLOWED_NUMBERS (256 * 1024)
#define MAX_UNIX_SOCKETS 8192
#define MAX_ENDED_CHILDREN 4096

struct SyscallTracer {
    struct bpf_link *entry;
    struct bpf_link *exit;
    struct bpf_link *opening;
    int stamped_socket;
};

// Newer CPUs' kernels lack poll and select, and have only their successors.
static const struct {
    int number;
    CallKind kind;
} traced[] = {
    {SYS_read, CALL_READ},
    {SYS_pread64, CALL_READ},
    {SYS_recvfrom, CALL_RECEIVE},
    {SYS_readv, CALL_READ_VECTOR},
    {SYS_preadv, CALL_READ_VECTOR},
    {SYS_recvmsg, CALL_READ_MESSAGE},
    {SYS_write, CALL_WRITE},
    {SYS_pwrite64, CALL_WRITE},
    {SYS_sendto, CALL_WRITE},
    {SYS_writev, CALL_WRITE_VECTOR},
    {SYS_pwritev, CALL_WRITE_VECTOR},
    {SYS_sendmsg, CALL_WRITE_MESSAGE},
    {SYS_sendfile, CALL_SEND_FILE},
    {SYS_connect, CALL_CONNECT},
    {SYS_getsockopt, CALL_GET_OPTION},
    {SYS_fsync, CALL_SYNC},
    {SYS_fdatasync, CALL_SYNC},
    {SYS_flock, CALL_SYNC},
    {SYS_fcntl, CALL_SYNC},
    {SYS_shutdown, CALL_SHUT_DOWN},
    {SYS_close, CALL_CLOSE},
    {SYS_accept, CALL_ACCEPT},
    {SYS_accept4, CALL_ACCEPT},
    {SYS_epoll_ctl, CALL_EPOLL_CONTROL},
    {SYS_ppoll, CALL_POLL},
    {SYS_restart_syscall, CALL_RESTART},
    {SYS_pselect6, CALL_SELECT},
#ifdef SYS_poll
    {SYS_poll, CALL_POLL},
    {SYS_select, CALL_SELECT},
#endif
    {SYS_wait4, CALL_WAIT_FOR_PID},
    {SYS_waitid, CALL_WAIT_FOR_ID},
};

static const int opening_calls[] = {
    SYS_openat,       SYS_openat2,       SYS_socket,       SYS_accept,        SYS_accept4,
    SYS_dup,          SYS_dup3,          SYS_eventfd2,     SYS_epoll_create1, SYS_timerfd_create,
    SYS_signalfd4,    SYS_inotify_init1, SYS_memfd_create, SYS_pidfd_open,
#ifdef SYS_open
    SYS_open,         SYS_creat,         SYS_dup2,         SYS_eventfd,       SYS_epoll_create,
    SYS_inotify_init,
#endif
};

static void configure_openings(struct sampler_bpf *program, uint16_t trigger) {
    uint8_t *kinds = program->rodata->opening_kinds;
    program->rodata->openings_trigger = trigger;
    for (size_t i = 0; i < G_N_ELEMENTS(opening_calls); i++)
        kinds[opening_calls[i]] = OPENS_RESULT;
    kinds[SYS_fcntl] = OPENS_RESULT_IF_ASKED;
    kinds[SYS_socketpair] = OPENS_SOCKET_PAIR;
    kinds[SYS_pipe2] = OPENS_PIPE;
#ifdef SYS_pipe
    kinds[SYS_pipe] = OPENS_PIPE;
#endif
    bpf_program__set_autoload(program->progs.on_opening, true);
    bpf_map__set_max_entries(program->maps.followed_numbers, MAX_FOLLOWED_NUMBERS);
}

static bool only_shows_waits(CallKind kind) {
    return kind == CALL_CONNECT || kind == CALL_GET_OPTION || kind == CALL_SYNC ||
           kind >= CALL_POLL;
}

void syscall_tracer_configure(struct sampler_bpf *program, const SamplerOptions *options) {
    bool traces = false;
    bool has_waits = false;
    bpf_program__set_autoload(program->progs.on_opening, false);
    for (uint16_t i = 0; i < options->trigger_count; i++) {
        if (options->triggers[i].kind != TRIGGER_SYSCALL)
            continue;
        if (strcmp(options->triggers[i].name, EVENT_DESCRIPTORS) == 0) {
            configure_openings(program, i);
            continue;
        }
        bool is_of_waits = strcmp(options->triggers[i].name, EVENT_IO) == 0;
        *(is_of_waits ? &program->rodata->waits_trigger : &program->rodata->requests_trigger) = i;
        has_waits |= is_of_waits;
        traces = true;
    }
    bpf_program__set_autoload(program->progs.describe_descriptor, options->names_peers);
    bpf_program__set_autoload(program->progs.on_syscall_entry, traces);
    bpf_program__set_autoload(program->progs.on_syscall_exit, traces);
    bpf_program__set_autoattach(program->progs.on_syscall_entry, false);
    bpf_program__set_autoattach(program->progs.on_syscall_exit, false);
    bpf_program__set_autoattach(program->progs.on_opening, false);
    if (!traces)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(traced); i++) {
        if (has_waits || !only_shows_waits(traced[i].kind))
            program->rodata->call_kinds[traced[i].number] = (uint8_t)traced[i].kind;
    }
    bpf_map__set_max_entries(program->maps.descriptors, MAX_DESCRIPTORS);
    bpf_map__set_max_entries(program->maps.unix_arrivals, MAX_UNIX_SOCKETS);
    if (!has_waits)
        return;
    bpf_map__set_max_entries(program->maps.served, MAX_DESCRIPTORS);
    bpf_map__set_max_entries(program->maps.child_names, MAX_ENDED_CHILDREN);
}

// The kernel notes when packets arrive only while some socket, anywhere, asks for that. Ours is
// never bound, and gets none.
static int ask_for_stamps(void) {
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    setsockopt(fd, SOL_SOCKET, SO_TIMESTAMPNS, &(int){1}, sizeof(int));
    return fd;
}

static bool attach_if_loaded(const struct bpf_program *program, struct bpf_link **out) {
    *out = bpf_program__autoload(program) ? bpf_program__attach(program) : NULL;
    return *out || !bpf_program__autoload(program);
}

SyscallTracer *syscall_tracer_create(struct sampler_bpf *loaded, GError **error) {
    int64_t ahead = (int64_t)(clock_read(CLOCK_TAI) - clock_read(CLOCK_REALTIME) + SECOND / 2);
    loaded->bss->tai_offset = ahead - ahead % (int64_t)SECOND;
    loaded->bss->tracing_round++;
    SyscallTracer *tracer = g_new0(SyscallTracer, 1);
    tracer->stamped_socket =
        bpf_program__autoload(loaded->progs.on_syscall_exit) ? ask_for_stamps() : -1;
    // In this order no entry is left without its exit.
    if (attach_if_loaded(loaded->progs.on_syscall_exit, &tracer->exit) &&
        attach_if_loaded(loaded->progs.on_syscall_entry, &tracer->entry) &&
        attach_if_loaded(loaded->progs.on_opening, &tracer->opening))
        return tracer;
    fail(error, "the kernel will not trace system calls (%s); it needs CONFIG_FTRACE_SYSCALLS",
         g_strerror(errno));
    syscall_tracer_destroy(tracer);
    return NULL;
}

void syscall_tracer_destroy(SyscallTracer *tracer) {
    if (!tracer)
        return;
    bpf_link__destroy(tracer->entry);
    bpf_link__destroy(tracer->exit);
    bpf_link__destroy(tracer->opening);
    fd_close(&tracer->stamped_socket);
    g_free(tracer);
}

// O_PATH neither opens the file nor keeps a socket or a pipe from closing.
Peer bpf_peer_of(const void *context, int process_directory, uint32_t descriptor) {
    const struct sampler_bpf *loaded = context;
    g_autofree char *path = g_strdup_printf("fd/%u", descriptor);
    auto_fd own = openat(process_directory, path, O_PATH | O_CLOEXEC);
    PeerQuery query = {(uint32_t)own};
    struct bpf_test_run_opts run = {
        .sz = sizeof run, .ctx_in = &query, .ctx_size_in = sizeof query};
    if (own >= 0)
        bpf_prog_test_run_opts(bpf_program__fd(loaded->progs.describe_descriptor), &run);
    return query.peer;
}
