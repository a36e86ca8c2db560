#include "process/stuck_child.h"

#include "base/clock.h"
#include "process/descendants.h"
#include "process/sleeper.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#define IDLE_CPU_TIME (20 * MILLISECOND) // two of the ticks that /proc counts in

// The next of its threads that sleeps in one of two system calls, from `*next` on.
static bool find_sleeper(int process, const GArray *threads, guint *next, const long calls[2],
                         Sleeper *out) {
    while (*next < threads->len) {
        auto_fd thread = procfs_open_thread(process, g_array_index(threads, ProcEntry, (*next)++));
        if (sleeper_read_call(thread, out) && (out->call == calls[0] || out->call == calls[1]) &&
            sleeper_read(thread, out))
            return true;
    }
    return false;
}

// /proc gives a descriptor's link the permissions that it was opened with.
static bool can_read_pipe(int process, const struct stat *pipe) {
    DIR *listing = fdopendir(openat(process, "fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    g_autofree char *wanted = g_strdup_printf("pipe:[%ju]", (uintmax_t)pipe->st_ino);
    bool is_found = false;
    for (const struct dirent *entry; listing && !is_found && (entry = readdir(listing));) {
        g_autofree char *target = procfs_read_link(dirfd(listing), entry->d_name);
        struct stat link;
        is_found = g_strcmp0(target, wanted) == 0 &&
                   fstatat(dirfd(listing), entry->d_name, &link, AT_SYMLINK_NOFOLLOW) == 0 &&
                   link.st_mode & S_IRUSR;
    }
    if (listing)
        closedir(listing);
    return is_found;
}

static StuckChild stuck_on(int parent, pid_t pid) {
    auto_fd process = procfs_open_main_thread(pid);
    g_autoptr(GArray) threads = procfs_list_threads(process);
    Sleeper writer;
    for (guint next = 0;
         find_sleeper(process, threads, &next, (long[]){SYS_write, SYS_writev}, &writer);) {
        struct stat pipe;
        if (!procfs_descriptor_status(process, (uint32_t)writer.arguments[0], &pipe) ||
            !S_ISFIFO(pipe.st_mode) || !can_read_pipe(parent, &pipe))
            continue;
        StuckChild stuck = {pid, writer.sleeps};
        g_autofree char *name = procfs_read(process, "comm", NULL);
        g_strlcpy(stuck.name, name ? g_strchomp(name) : "", sizeof stuck.name);
        return stuck;
    }
    return (StuckChild){0};
}

StuckChild stuck_child_of(pid_t pid) {
    auto_fd process = procfs_open_main_thread(pid);
    g_autoptr(GArray) threads = procfs_list_threads(process);
    StuckChild stuck = {0};
    if (!find_sleeper(process, threads, &(guint){0}, (long[]){SYS_wait4, SYS_waitid},
                      &(Sleeper){0}))
        return stuck;
    g_autoptr(GArray) descendants = process_descendants(&pid, 1);
    for (guint i = 0; i < descendants->len && !stuck.pid; i++)
        stuck = stuck_on(process, g_array_index(descendants, pid_t, i));
    ProcessStat status = {0};
    procfs_stat(process, &status);
    stuck.parent_cpu_time = status.cpu_time;
    return stuck;
}

bool stuck_child_has_stayed(const StuckChild *earlier, const StuckChild *later) {
    return later->pid && later->pid == earlier->pid && later->sleeps == earlier->sleeps &&
           later->parent_cpu_time - earlier->parent_cpu_time <= IDLE_CPU_TIME;
}
