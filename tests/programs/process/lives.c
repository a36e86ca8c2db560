// The parts of Lives.hs that need C.
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void start_thread(void *(*body)(void *), size_t argument) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, body, (void *)argument) == 0)
        pthread_detach(thread);
}

static void *nap(void *microseconds) {
    usleep((useconds_t)(size_t)microseconds);
    return NULL;
}

static int main_thread_is_traced(void) {
    char line[512] = "";
    int stat = open("/proc/self/stat", O_RDONLY | O_CLOEXEC);
    int is_traced = read(stat, line, sizeof line - 1) > 0 && strstr(line, ") t ");
    close(stat);
    return is_traced;
}

static void start_child(unsigned *seed) {
    pid_t child = 0;
    if (rand_r(seed) % 2)
        posix_spawn(&child, "/bin/true", NULL, NULL, (char *[]){"true", NULL}, (char *[]){NULL});
    else if ((child = fork()) == 0)
        _exit(0);
    waitpid(child, NULL, 0);
}

// Execs and exits come at random, and more often while the process is being stopped.
static void *churn(void *first_seed) {
    char path[4096] = "";
    if (readlink("/proc/self/exe", path, sizeof path - 1) < 0)
        abort();
    for (unsigned seed = (unsigned)(size_t)first_seed;; usleep(300)) {
        int choice = rand_r(&seed) % (main_thread_is_traced() ? 40 : 3000);
        char next_seed[16];
        snprintf(next_seed, sizeof next_seed, "%d", rand_r(&seed));
        if (choice == 0)
            _exit(0);
        if (choice < 4)
            execl(path, path, "churn", next_seed, "+RTS", "-N2", NULL);
        if (choice % 20 == 0)
            start_child(&seed);
        else if (choice % 4 == 0)
            start_thread(nap, (size_t)rand_r(&seed) % 40000);
    }
    return NULL;
}

void start_churn(unsigned seed) {
    start_thread(churn, seed);
}

static void *exec_once_traced(void *unused) {
    while (!main_thread_is_traced())
        continue;
    execl("/bin/echo", "echo", "the exec is done", NULL);
    return NULL;
}

// The many threads before the last keep a tracer busy while the last makes its exec.
void start_exec_trap(void) {
    for (int i = 0; i < 400; i++)
        start_thread(nap, 60000000);
    start_thread(exec_once_traced, 0);
}

static int wait_one_second(int kind) {
    int ends[2];
    sigset_t never;
    sigemptyset(&never);
    sigaddset(&never, SIGUSR2);
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){1}, sizeof(struct timeval));
    if (kind == 0)
        return epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, 1000) == 0;
    if (kind == 1)
        return sigtimedwait(&never, NULL, &(struct timespec){1}) < 0 && errno == EAGAIN;
    return read(ends[0], &(char){0}, 1) < 0 && errno == EAGAIN;
}

void timed_wait(int kind) {
    time_t began = time(NULL);
    int has_timed_out = 1;
    for (int i = 0; i < 2 && has_timed_out; i++)
        has_timed_out = wait_one_second(kind);
    printf("%s after %ld s\n", has_timed_out ? "timed out" : "failed", time(NULL) - began);
    fflush(stdout);
}

static void exit_this_thread(int signal_number) {
    syscall(SYS_exit, 0); // NOLINT(bugprone-signal-handler): a bare system call is safe here
}

// As pthread_exit in the `main` of a C host does.
void end_main_thread(void) {
    signal(SIGUSR1, exit_this_thread);
    syscall(SYS_tgkill, getpid(), getpid(), SIGUSR1);
}
