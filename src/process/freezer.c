#include "process/freezer.h"

#include "base/clock.h"
#include "process/procfs.h"
#include "process/tracee.h"

#include <errno.h>

// A thread that takes longer is asleep in the kernel, and will stop before it runs again.
#define STOP_TIMEOUT (500 * MILLISECOND)

static void release(void *thread) {
    tracee_release(((const FrozenThread *)thread)->tid);
}

static bool has_exited(int process, ProcEntry thread) {
    auto_fd directory = procfs_open_thread(process, thread);
    ProcessStat status;
    return !procfs_stat(directory, &status) || strchr("ZX", status.state);
}

// Returns the errno of a refusal, or 0.
static int interrupt_new_threads(int directory, GHashTable *seen, GArray *interrupted) {
    g_autoptr(GArray) entries = procfs_list_threads(directory);
    for (guint i = 0; i < entries->len; i++) {
        ProcEntry thread = g_array_index(entries, ProcEntry, i);
        if (!g_hash_table_add(seen, GINT_TO_POINTER(thread.id)))
            continue;
        int failure = tracee_interrupt(thread.id) ? 0 : errno;
        if (!failure)
            g_array_append_val(interrupted, thread.id);
        else if (!has_exited(directory, thread))
            return failure;
    }
    return 0;
}

// Until a look finds no new thread, since one may start while the others are being stopped.
GArray *freeze_process(pid_t pid, GError **error) {
    auto_fd directory = procfs_open(pid);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) frozen = g_array_new(false, false, sizeof(FrozenThread));
    g_array_set_clear_func(frozen, release);
    int failure = 0;
    for (bool found_more = true; found_more && !failure;) {
        g_autoptr(GArray) interrupted = g_array_new(false, false, sizeof(pid_t));
        failure = interrupt_new_threads(directory, seen, interrupted);
        found_more = interrupted->len > 0;
        uint64_t deadline = clock_now() + STOP_TIMEOUT;
        for (guint i = 0; i < interrupted->len; i++) {
            FrozenThread thread = {g_array_index(interrupted, pid_t, i)};
            if (tracee_wait(thread.tid, false, clock_until(deadline)) == TRACEE_STOPPED &&
                thread_registers_read(thread.tid, &thread.registers))
                g_array_append_val(frozen, thread);
        }
    }
    if (!failure && frozen->len > 0)
        return g_steal_pointer(&frozen);
    tracee_refused(pid, failure ? failure : ESRCH, error);
    return NULL;
}
