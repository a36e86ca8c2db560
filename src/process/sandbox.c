// The parent's side. The request is the child's standard input, and the answer its standard
// output: a length, and then a serialised GVariant, which GLib can read whatever its bytes are.
#include "process/sandbox.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/log.h"
#include "process/procfs.h"
#include "process/sandbox_protocol.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define POLL_MS 20
#define REAP_MS 200
#define MAX_ANSWER_BYTES (512 * MIB)
// A child that gets no CPU for this long waits for a file system that does not answer.
#define LONGEST_STALL (10 * SECOND)
#define LONGEST_RUN (600 * SECOND)

typedef struct {
    pid_t pid;
    int handle;
    int output;
    uint64_t started;
    uint64_t cpu_time;
    uint64_t last_progress;
} Child;

// Killing it does not end a wait for some file systems, so we do not wait long for its exit.
static void child_clear(Child *child) {
    if (child->handle >= 0) {
        syscall(SYS_pidfd_send_signal, child->handle, SIGKILL, NULL, 0);
        if (poll(&(struct pollfd){child->handle, POLLIN}, 1, REAP_MS) == 1)
            waitid(P_PIDFD, (id_t)child->handle, &(siginfo_t){0}, WEXITED | WNOHANG);
    }
    fd_close(&child->handle);
    fd_close(&child->output);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Child, child_clear)

static bool start(const SandboxCall *call, Child *child, GError **error) {
    int sources[SANDBOX_DESCRIPTORS];
    int targets[SANDBOX_DESCRIPTORS];
    size_t count = 0;
    uint32_t present = 0;
    for (int i = 0; i < SANDBOX_DESCRIPTORS; i++) {
        if (call->descriptors[i] >= 0) {
            present |= 1U << i;
            sources[count] = call->descriptors[i];
            targets[count++] = SANDBOX_FIRST_DESCRIPTOR + i;
        }
    }
    g_autoptr(GVariant) boxed = g_variant_ref_sink(
        g_variant_new(SANDBOX_INPUT_TYPE, call->cpu_time, present, call->request));
    auto_fd request = memfd_create("request", MFD_CLOEXEC);
    if (request < 0 || !write_all(request, g_variant_get_data(boxed), g_variant_get_size(boxed)))
        return fail(error, "could not be started (%s)", g_strerror(errno));
    // With these flags GLib uses posix_spawn, which does not copy our memory.
    GSpawnFlags flags = G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_LEAVE_DESCRIPTORS_OPEN |
                        G_SPAWN_FILE_AND_ARGV_ZERO | G_SPAWN_STDERR_TO_DEV_NULL |
                        G_SPAWN_CLOEXEC_PIPES;
    const char *const words[] = {"/proc/self/exe", SANDBOX_PROCESS_NAME, NULL};
    g_autoptr(GError) cause = NULL;
    if (!g_spawn_async_with_pipes_and_fds(NULL, words, NULL, flags, NULL, NULL, request, -1, -1,
                                          sources, targets, count, &child->pid, NULL,
                                          &child->output, NULL, &cause))
        return fail(error, "could not be started (%s)", cause->message);
    child->handle = process_handle_open(child->pid);
    child->started = child->last_progress = clock_now();
    return true;
}

static bool has_stalled(Child *child) {
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(child->pid, &clock) == 0 && clock_gettime(clock, &used) == 0 &&
        nanoseconds_of(used) != child->cpu_time) {
        child->cpu_time = nanoseconds_of(used);
        child->last_progress = clock_now();
    }
    return clock_now() > MIN(child->last_progress + LONGEST_STALL, child->started + LONGEST_RUN);
}

static bool receive(const SandboxCall *call, Child *child, void *out, size_t size, GError **error) {
    for (char *at = out; size > 0;) {
        if (*call->cancelled)
            return fail(error, "was cancelled");
        if (has_stalled(child))
            return fail(error, "stalled");
        if (poll(&(struct pollfd){child->output, POLLIN}, 1, POLL_MS) != 1)
            continue;
        ssize_t count = read(child->output, at, size);
        if (count <= 0)
            return fail(error, "crashed, or ran out of its time or memory");
        at += count;
        size -= (size_t)count;
    }
    return true;
}

// A kernel that has filters says that this one is unreadable. Any other answer is from one without
// them, from an emulator, or from a filter on ourselves.
static void *tell_if_unfiltered(void *unused) {
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, NULL) != 0 && errno != EFAULT)
        log_notice("seccomp filters cannot be installed here (%s), so the search for names runs "
                   "without privileges but may make any system call",
                   g_strerror(errno));
    return NULL;
}

GVariant *sandbox_call(const SandboxCall *call, GError **error) {
    static GOnce once = G_ONCE_INIT;
    g_once(&once, tell_if_unfiltered, NULL);
    g_auto(Child) child = {.handle = -1, .output = -1};
    uint64_t size = 0;
    if (!start(call, &child, error) || !receive(call, &child, &size, sizeof size, error))
        return NULL;
    if (size > MAX_ANSWER_BYTES) {
        fail(error, "gave too long an answer");
        return NULL;
    }
    g_autofree void *data = g_malloc(size);
    if (!receive(call, &child, data, size, error))
        return NULL;
    g_autoptr(GBytes) bytes = g_bytes_new_take(g_steal_pointer(&data), size);
    return g_variant_ref_sink(
        g_variant_new_from_bytes(G_VARIANT_TYPE(call->answer_type), bytes, false));
}
