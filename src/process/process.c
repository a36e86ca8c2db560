#include "process/process.h"

#include "process/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/kcmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define KERNEL_NAME_LENGTH 15
#define CONTAINER_ID_LENGTH 64

static Process *process_allocate(pid_t pid) {
    static atomic_uint_fast64_t last_serial;
    Process *process = g_atomic_rc_box_new0(Process);
    process->serial = ++last_serial;
    process->pid = pid;
    return process;
}

char *container_id_in(const char *cgroups) {
    for (const char *at = cgroups; at && *at;) {
        size_t digits = strspn(at, "0123456789abcdef");
        if (digits == CONTAINER_ID_LENGTH)
            return g_strndup(at, digits);
        at += MAX(digits, 1);
    }
    return NULL;
}

static void read_command(Process *process, int directory) {
    size_t size = 0;
    process->command = procfs_read(directory, "cmdline", &size);
    if (size == 0)
        return;
    // The kernel cuts names short; the first argument often has the rest.
    g_autofree char *program = g_path_get_basename(process->command);
    if (strlen(process->name) == KERNEL_NAME_LENGTH && g_str_has_prefix(program, process->name)) {
        g_free(process->name);
        process->name = g_steal_pointer(&program);
    }
    for (size_t i = 0; i + 1 < size; i++) {
        if (process->command[i] == '\0')
            process->command[i] = ' ';
    }
}

Process *process_create(pid_t pid, const char *name) {
    Process *process = process_allocate(pid);
    auto_fd directory = procfs_open(pid);
    auto_fd main_thread = procfs_open_main_thread(pid);
    size_t size = 0;
    g_autofree char *current_name = procfs_read(main_thread, "comm", &size);
    if (size > 0)
        current_name[size - 1] = '\0';
    process->name = g_strdup(name ? name : current_name ? current_name : "?");
    ProcessStat status;
    process->is_fork = procfs_stat(main_thread, &status) && !status.has_execed;
    if (g_strcmp0(process->name, current_name) == 0)
        read_command(process, directory);
    g_autofree char *cgroups = procfs_read(directory, "cgroup", NULL);
    process->container = container_id_in(cgroups);
    return process;
}

Process *process_create_past(pid_t pid, const char *name) {
    Process *process = process_allocate(pid);
    process->name = g_strdup(name);
    return process;
}

Process *process_fork(const Process *parent, pid_t pid) {
    Process *process = process_allocate(pid);
    process->is_fork = true;
    process->name = g_strdup(parent->name);
    process->command = g_strdup(parent->command);
    process->container = g_strdup(parent->container);
    return process;
}

Process *process_ref(Process *process) {
    return g_atomic_rc_box_acquire(process);
}

static void process_clear(void *pointer) {
    Process *process = pointer;
    g_free(process->name);
    g_free(process->command);
    g_free(process->container);
}

void process_unref(Process *process) {
    if (process)
        g_atomic_rc_box_release_full(process, process_clear);
}

static ssize_t read_through(pid_t thread, uint64_t address, void *out, size_t size) {
    struct iovec local = {out, size};
    struct iovec remote = {as_key(address), size};
    return process_vm_readv(thread, &local, 1, &remote, 1, 0);
}

// A pid names the main thread. If that has exited before the others it has no memory, and the read
// goes through one of them. Finding one takes long, so the last is remembered.
static bool read_live(void *context, uint64_t address, void *out, size_t size) {
    static _Thread_local pid_t last_process;
    static _Thread_local pid_t last_thread;
    pid_t pid = GPOINTER_TO_INT(context);
    ssize_t got = read_through(pid, address, out, size);
    if (got >= 0 || errno != ESRCH)
        return got == (ssize_t)size;
    if (last_process != pid || tgkill(pid, last_thread, 0) != 0) {
        last_process = pid;
        last_thread = procfs_live_thread(pid);
    }
    return read_through(last_thread, address, out, size) == (ssize_t)size;
}

Memory process_memory(pid_t pid) {
    return (Memory){read_live, GINT_TO_POINTER(pid)};
}

bool process_is_gone(pid_t pid) {
    return kill(pid, 0) != 0 && errno == ESRCH;
}

bool process_borrows_memory(pid_t pid) {
    auto_fd directory = procfs_open_main_thread(pid);
    ProcessStat status;
    return procfs_stat(directory, &status) &&
           syscall(SYS_kcmp, pid, status.parent, KCMP_VM, 0, 0) == 0;
}

bool process_check(pid_t pid, GError **error) {
    if (process_is_gone(pid))
        return fail(error, "no process has pid %d; find the right one with 'pgrep NAME'", pid);
    if (access("/proc/self/stat", F_OK) != 0)
        return fail(error, "/proc does not show our processes; run 'mount -t proc proc /proc'");
    pid_t owner = procfs_process_of_thread(pid);
    if (owner > 0 && owner != pid)
        return fail(error, "%d is a thread of process %d; use -p %d", pid, owner, owner);

    auto_fd directory = procfs_open(pid);
    auto_fd maps = directory < 0 ? -1 : openat(directory, "maps", O_RDONLY | O_CLOEXEC);
    if (maps < 0 && (errno == EACCES || errno == EPERM))
        return fail(error,
                    "no permission to inspect process %d; run ghc-spy with sudo, as that "
                    "process's user, or with CAP_SYS_PTRACE",
                    pid);
    char first;
    if (maps < 0 || read(maps, &first, 1) != 1)
        return fail(error,
                    "process %d has exited or is a kernel thread; find a running program with "
                    "'pgrep NAME'",
                    pid);
    return true;
}
