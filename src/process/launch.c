#include "process/launch.h"

#include "base/invoker.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

struct Launch {
    pid_t pid;
    int channel; // carries "go" to the child, and its errno back
    const char *program;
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

Launch *launch_prepare(char *const *command, const char *const *secret_variables,
                       CommandStreams streams, GError **error) {
    g_autofree char *found = g_find_program_in_path(command[0]);
    if (!found) {
        bool exists = strchr(command[0], '/') && access(command[0], F_OK) == 0;
        cannot_run(command[0], exists ? EACCES : ENOENT, error);
        return NULL;
    }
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
    *launch = (Launch){pid, fd_steal(&ours), command[0]};
    return launch;
}

void launch_destroy(Launch *launch) {
    if (launch && launch->channel >= 0) {
        fd_close(&launch->channel);
        launch_wait(launch);
    }
    g_free(launch);
}

pid_t launch_pid(const Launch *launch) {
    return launch->pid;
}

bool launch_start(Launch *launch, GError **error) {
    int failure = 0;
    if (send(launch->channel, "", 1, MSG_NOSIGNAL) != 1)
        failure = errno;
    else if (recv(launch->channel, &failure, sizeof failure, MSG_WAITALL) <= 0)
        fd_close(&launch->channel);
    return !failure || cannot_run(launch->program, failure, error);
}

int launch_wait(Launch *launch) {
    int status = 0;
    while (waitpid(launch->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
