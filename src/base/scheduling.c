#include "base/scheduling.h"

#include "base/clock.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SHORTEST_SLICE (100 * MICROSECOND)
#define BACKGROUND_NICENESS 10
#define URGENT_NICENESS (-15)
#define ORDINARY_POLICY 0

// The kernel's sched_attr, whose header clashes with the C library's.
typedef struct {
    uint32_t size;
    uint32_t policy;
    uint64_t flags;
    int32_t niceness;
    uint32_t priority;
    uint64_t slice;
    uint64_t deadline;
    uint64_t period;
} SchedulingAttributes;

bool alarm_sleep_until(Alarm *alarm, uint64_t time) {
    g_mutex_lock(&alarm->lock);
    while (!alarm->is_cancelled &&
           g_cond_wait_until(&alarm->cancellation, &alarm->lock, (gint64)(time / MICROSECOND)))
        continue;
    bool goes_on = !alarm->is_cancelled;
    g_mutex_unlock(&alarm->lock);
    return goes_on;
}

void alarm_cancel(Alarm *alarm) {
    g_mutex_lock(&alarm->lock);
    alarm->is_cancelled = true;
    g_cond_signal(&alarm->cancellation);
    g_mutex_unlock(&alarm->lock);
}

// From Linux 6.12, a short slice gets a thread the CPU sooner but no more of it. Earlier kernels
// ignore the request.
void thread_wake_promptly(void) {
    prctl(PR_SET_TIMERSLACK, MICROSECOND);
    SchedulingAttributes attributes = {0};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 ||
        attributes.policy != ORDINARY_POLICY)
        return;
    attributes.slice = SHORTEST_SLICE;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

void thread_run_first(void) {
    if (getpriority(PRIO_PROCESS, (id_t)gettid()) == 0)
        setpriority(PRIO_PROCESS, (id_t)gettid(), URGENT_NICENESS);
    thread_wake_promptly();
}

void thread_run_in_background(void) {
    setpriority(PRIO_PROCESS, (id_t)gettid(), BACKGROUND_NICENESS);
}
