#include "process/launch.h"

#include "base/invoker.h"
#include "process/descendants.h"
#include "process/process.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define SURVIVOR_SEARCHES 3

struct Launch {
    pid_t pid;
    int channel; // carries "go" to the child, and its errno back
    const char *program;
    GArray *strangers; // of pid_t: what our shell had started before it became ghc-spy
    pid_t last_zombie;
    bool is_reaped;
    int status;
};

static bool become_invoker(void) {
    Invoker invoker;
    if (!invoker_find(&invoker))
        return true;
    g_autofree char *home = NULL;
    g_autofree char *name = invoker_name(invoker, &home);
    g_autoptr(GArray) groups = invoker_groups(invoker, name);
    if (setgroups(groups->len, (gid_t *)groups->data) != 0 || setgid(invoker.gid) != 0 ||
        setuid(invoker.uid) != 0)
        return false;
    if (name) {
        setenv("HOME", home, true);
        setenv("USER", name, true);
        setenv("LOGNAME", name, true);
    }
    return true;
}

static void redirect(CommandStreams streams) {
    if (streams == COMMAND_WRITES_TO_STDERR)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    for (int fd = 0; streams == COMMAND_AVOIDS_TERMINAL && fd <= STDERR_FILENO; fd++) {
        if (isatty(fd))
            dup2(open("/dev/null", O_RDWR | O_CLOEXEC), fd);
    }
}

static G_GNUC_NORETURN void run_child(int channel, char *const *command) {
    signal(SIGXFSZ, SIG_DFL);
    int failure = become_invoker() ? 0 : errno;
    char go;
    if (read(channel, &go, 1) != 1)
        _exit(1);
    if (!failure) {
        execvp(command[0], command);
        failure = errno;
    }
    send(channel, &failure, sizeof failure, MSG_NOSIGNAL);
    _exit(1);
}

// After `unshare --pid` without --fork, the kernel refuses us threads until we undo it.
static void rejoin_own_pid_namespace(void) {
    struct stat own;
    struct stat for_children;
    if (stat("/proc/self/ns/pid", &own) != 0 ||
        stat("/proc/self/ns/pid_for_children", &for_children) != 0 ||
        own.st_ino == for_children.st_ino)
        return;
    auto_fd namespace = open("/proc/self/ns/pid", O_RDONLY | O_CLOEXEC);
    setns(namespace, CLONE_NEWPID);
}

static bool cannot_run(const char *program, int code, GError **error) {
    return fail(error, "cannot run %s: %s; %s", program, g_strerror(code),
                code == ENOENT ? "check its name, or give its full path"
                               : "check that it is a program that you may execute");
}

static GArray *list_own_descendants(void) {
    siginfo_t status;
    bool has_children = waitid(P_ALL, 0, &status, WEXITED | WNOHANG | WNOWAIT) == 0;
    return has_children ? process_descendants(&(pid_t){getpid()}, 1)
                        : g_array_new(false, false, sizeof(pid_t));
}

Launch *launch_prepare(char *const *command, const char *const *secret_variables,
                       CommandStreams streams, GError **error) {
    g_autofree char *found = g_find_program_in_path(command[0]);
    if (!found) {
        bool exists = strchr(command[0], '/') && access(command[0], F_OK) == 0;
        if (!exists && g_file_test(command[0], G_FILE_TEST_IS_REGULAR))
            fail(error, "cannot run %s: it is not on the PATH; write ./%s", command[0], command[0]);
        else if (g_ascii_string_to_unsigned(command[0], 10, 1, INT32_MAX, NULL, NULL))
            fail(error, "cannot run %s; for a running process, write -p %s", command[0],
                 command[0]);
        else
            cannot_run(command[0], exists ? EACCES : ENOENT, error);
        return NULL;
    }
    g_autoptr(GArray) strangers = list_own_descendants();
    int ends[2] = {-1, -1};
    pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
    auto_fd ours = ends[0];
    auto_fd theirs = ends[1];
    if (pid < 0) {
        fail(error, "cannot start a process: %s; check 'ulimit -a'", g_strerror(errno));
        return NULL;
    }
    if (pid == 0) {
        fd_close(&ours);
        for (; secret_variables && *secret_variables; secret_variables++)
            unsetenv(*secret_variables);
        redirect(streams);
        run_child(theirs, command);
    }
    rejoin_own_pid_namespace();
    Launch *launch = g_new(Launch, 1);
    *launch = (Launch){pid, fd_steal(&ours), command[0], g_steal_pointer(&strangers)};
    return launch;
}

void launch_destroy(Launch *launch) {
    if (!launch)
        return;
    if (launch->channel >= 0) {
        fd_close(&launch->channel);
        launch_wait(launch);
    }
    g_array_unref(launch->strangers);
    g_free(launch);
}

pid_t launch_pid(const Launch *launch) {
    return launch->pid;
}

bool launch_start(Launch *launch, GError **error) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    int failure = 0;
    if (send(launch->channel, "", 1, MSG_NOSIGNAL) != 1)
        failure = errno;
    else if (recv(launch->channel, &failure, sizeof failure, MSG_WAITALL) <= 0)
        fd_close(&launch->channel);
    return !failure || cannot_run(launch->program, failure, error);
}

// The oldest child of this thread that has exited, or 0.
static pid_t first_zombie(void) {
    siginfo_t status = {0};
    waitid(P_ALL, 0, &status, WEXITED | WNOHANG | WNOWAIT | __WNOTHREAD);
    return status.si_code == CLD_TRAPPED ? 0 : status.si_pid;
}

// Other parts of ghc-spy start helpers, and wait for them. A zombie that still bears our name may
// be one of those, and is left to them until the next call.
static bool may_be_awaited(const Launch *launch, pid_t zombie) {
    g_autoptr(Process) theirs = process_create(zombie, NULL);
    g_autoptr(Process) ours = process_create(getpid(), NULL);
    return zombie != launch->last_zombie && strcmp(theirs->name, ours->name) == 0;
}

void launch_reap(Launch *launch) {
    pid_t zombie;
    while ((zombie = first_zombie()) && !may_be_awaited(launch, zombie)) {
        if (zombie == launch->pid && !launch->is_reaped)
            launch_wait(launch);
        else
            waitpid(zombie, NULL, WNOHANG);
    }
    launch->last_zombie = zombie;
}

static bool is_stranger(const Launch *launch, pid_t pid) {
    for (guint i = 0; i < launch->strangers->len; i++) {
        if (g_array_index(launch->strangers, pid_t, i) == pid)
            return true;
    }
    return false;
}

// A process may still be the child of one that is exiting, and become ours only a moment later.
static bool descends_from_command(const Launch *launch, pid_t pid) {
    while (pid > 0 && pid != getpid() && !is_stranger(launch, pid))
        pid = process_parent(pid);
    return pid == getpid();
}

// /proc is not read in one instant. If a process forks and exits meanwhile, as a daemon does twice,
// then neither it nor its child is seen. Each such fork can spoil only one search.
pid_t launch_survivor(const Launch *launch) {
    for (int search = 0; search < SURVIVOR_SEARCHES; search++) {
        g_autoptr(GArray) descendants = list_own_descendants();
        for (guint i = 0; i < descendants->len; i++) {
            pid_t pid = g_array_index(descendants, pid_t, i);
            if (descends_from_command(launch, pid))
                return pid;
        }
    }
    return 0;
}

int launch_wait(Launch *launch) {
    while (!launch->is_reaped && waitpid(launch->pid, &launch->status, 0) < 0 && errno == EINTR)
        continue;
    launch->is_reaped = true;
    int status = launch->status;
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
