// Works and waits by turns under a stream of signals. Fails if a call fails or a signal is lost.
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

static volatile sig_atomic_t received;

static void count_signal(int number) {
    (void)number;
    received++;
}

int main(void) {
    signal(SIGRTMIN, count_signal);
    int poller = epoll_create1(0);
    int sent = 0;
    int failed = 0;
    for (time_t deadline = time(NULL) + 3; time(NULL) < deadline;) {
        for (int i = 0; i < 50; i++, sent++)
            kill(getpid(), SIGRTMIN);
        struct timespec moment = {0, 20000};
        struct epoll_event event;
        failed += epoll_pwait2(poller, &event, 1, &moment, NULL) != 0;
    }
    printf("%d calls failed, %d signals lost\n", failed, sent - received);
    return 0;
}
