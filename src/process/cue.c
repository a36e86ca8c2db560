// A hardware watchpoint has the kernel send the thread a signal, and a traced thread stops for
// every signal. The signal is one that the program ignores, so it does nothing else. A debugger's
// watchpoint would raise SIGTRAP instead, which would kill the program if we died first.
#include "process/cue.h"

#include "arch/abi.h"
#include "process/perf_event.h"
#include "process/procfs.h"

#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <signal.h>

#define CUE_SIGNAL SIGURG // ignored unless the program asks for it

static bool has_signal(const char *status, const char *set) {
    g_autofree char *mask = procfs_value(status, set);
    return !mask || g_ascii_strtoull(mask, NULL, 16) >> (CUE_SIGNAL - 1) & 1;
}

// Where a watchpoint comes before its write, the kernel is stepping the thread when it would stop.
int cue_open(pid_t thread, int directory, uint64_t address) {
    g_autofree char *status = procfs_read(directory, "status", NULL);
    if (abi_of(NATIVE_ARCHITECTURE).watches_before_write || has_signal(status, "SigCgt") ||
        has_signal(status, "SigBlk"))
        return -1;
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_BREAKPOINT,
        .sample_period = 1,
        .wakeup_events = 1,
        .exclude_kernel = 1,
        .bp_type = HW_BREAKPOINT_W,
        .bp_addr = address,
        .bp_len = HW_BREAKPOINT_LEN_4,
    };
    auto_fd event = perf_event_open(&attributes, thread, -1);
    return event >= 0 && fcntl(event, F_SETSIG, CUE_SIGNAL) == 0 &&
                   fcntl(event, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, thread}) == 0 &&
                   fcntl(event, F_SETFL, O_ASYNC) == 0
               ? fd_steal(&event)
               : -1;
}
