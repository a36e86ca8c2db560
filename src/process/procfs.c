#include "process/procfs.h"

#include "base/clock.h"
#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MAX_FILE_BYTES (64 * MIB)

int process_handle_open(pid_t pid) {
    return (int)syscall(SYS_pidfd_open, pid, 0);
}

char *procfs_read(int directory, const char *name, size_t *size) {
    auto_fd fd = openat(directory, name, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    g_autoptr(GString) contents = g_string_new(NULL);
    char block[4096];
    for (ssize_t got; contents->len < MAX_FILE_BYTES && (got = read(fd, block, sizeof block));) {
        if (got < 0)
            return NULL;
        g_string_append_len(contents, block, got);
    }
    if (size)
        *size = contents->len;
    return g_string_free(g_steal_pointer(&contents), false);
}

char *procfs_value(const char *contents, const char *key) {
    g_autofree char *label = g_strdup_printf("\n%s:", key);
    const char *value = contents ? strstr(contents, label) : NULL;
    if (!value)
        return NULL;
    value += strlen(label);
    return g_strstrip(g_strndup(value, strcspn(value, "\n")));
}

char *procfs_field(int directory, const char *name, const char *key) {
    g_autofree char *contents = procfs_read(directory, name, NULL);
    return procfs_value(contents, key);
}

// A status field that lists an id in each nested namespace, outermost first.
static char **nested_ids(int directory, const char *key) {
    g_autofree char *ids = procfs_field(directory, "status", key);
    return g_strsplit(ids ? ids : "", "\t", -1);
}

// How many namespaces lie between that of /proc and ours.
static size_t own_depth(void) {
    static gsize depth_plus_one;
    if (g_once_init_enter(&depth_plus_one)) {
        auto_fd self = open("/proc/self", O_PATH | O_CLOEXEC);
        g_auto(GStrv) ids = nested_ids(self, "NSpid");
        g_once_init_leave(&depth_plus_one, MAX(g_strv_length(ids), 1));
    }
    return depth_plus_one - 1;
}

static pid_t parse_pid(const char *text) {
    return text ? (pid_t)strtol(text, NULL, 10) : 0;
}

static pid_t id_at_own_depth(int directory, pid_t entry, const char *key) {
    g_autofree char *name = g_strdup_printf("%d", entry);
    auto_fd process = openat(directory, name, O_PATH | O_CLOEXEC);
    g_auto(GStrv) ids = nested_ids(process, key);
    return own_depth() < g_strv_length(ids) ? parse_pid(ids[own_depth()]) : 0;
}

static pid_t entry_of(pid_t pid) {
    if (own_depth() == 0)
        return pid;
    auto_fd handle = process_handle_open(pid);
    g_autofree char *path = g_strdup_printf("/proc/self/fdinfo/%d", handle);
    g_autofree char *entry = procfs_field(AT_FDCWD, path, "Pid");
    return parse_pid(entry);
}

// /proc lists only processes, but has such a directory for every thread.
static int open_entry(pid_t entry) {
    g_autofree char *path = g_strdup_printf("/proc/%d", entry);
    return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static bool has_no_memory(int directory) {
    char first;
    return readlinkat(directory, "exe", &first, 1) < 0 && errno == ENOENT;
}

static ProcEntry find_live_thread(int process_directory) {
    g_autoptr(GArray) threads = procfs_list_threads(process_directory);
    for (guint i = 0; i < threads->len; i++) {
        auto_fd thread =
            procfs_open_thread(process_directory, g_array_index(threads, ProcEntry, i));
        if (thread >= 0 && !has_no_memory(thread))
            return g_array_index(threads, ProcEntry, i);
    }
    return (ProcEntry){0};
}

int procfs_open_main_thread(pid_t pid) {
    return open_entry(entry_of(pid));
}

int procfs_open(pid_t pid) {
    auto_fd directory = procfs_open_main_thread(pid);
    ProcEntry other =
        directory >= 0 && has_no_memory(directory) ? find_live_thread(directory) : (ProcEntry){0};
    return other.id ? open_entry(other.entry) : fd_steal(&directory);
}

pid_t procfs_live_thread(pid_t pid) {
    auto_fd directory = procfs_open_main_thread(pid);
    return directory < 0 ? 0 : find_live_thread(directory).id;
}

int procfs_open_thread(int process_directory, ProcEntry thread) {
    g_autofree char *path = g_strdup_printf("task/%d", thread.entry);
    return openat(process_directory, path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static pid_t own_id(int directory, pid_t entry) {
    return own_depth() == 0 ? entry : id_at_own_depth(directory, entry, "NSpid");
}

bool procfs_stat(int directory, ProcessStat *out) {
    enum { STATE, PARENT, FLAGS = 6, USER_TIME = 11, SYSTEM_TIME, STACK_START = 25 };
    enum { FORKED_WITHOUT_EXEC = 0x40 };
    g_autofree char *line = procfs_read(directory, "stat", NULL);
    const char *after_name = line ? strrchr(line, ')') : NULL;
    if (!after_name || !after_name[1])
        return false;
    g_auto(GStrv) fields = g_strsplit(after_name + 2, " ", STACK_START + 2);
    if (g_strv_length(fields) <= STACK_START)
        return false;
    uint64_t ticks = g_ascii_strtoull(fields[USER_TIME], NULL, 10) +
                     g_ascii_strtoull(fields[SYSTEM_TIME], NULL, 10);
    auto_fd proc = own_depth() > 0 ? open("/proc", O_PATH | O_CLOEXEC) : -1;
    *out = (ProcessStat){
        .parent = own_id(proc, parse_pid(fields[PARENT])),
        .state = fields[STATE][0],
        .has_execed = !(g_ascii_strtoull(fields[FLAGS], NULL, 10) & FORKED_WITHOUT_EXEC),
        .cpu_time = ticks * (SECOND / (uint64_t)sysconf(_SC_CLK_TCK)),
        .stack_start = g_ascii_strtoull(fields[STACK_START], NULL, 10),
    };
    return true;
}

pid_t procfs_process_of_thread(pid_t thread) {
    auto_fd proc = open("/proc", O_PATH | O_CLOEXEC);
    return id_at_own_depth(proc, entry_of(thread), "NStgid");
}

static int compare_ids(const void *a, const void *b) {
    return COMPARE(((const ProcEntry *)a)->id, ((const ProcEntry *)b)->id);
}

static GArray *list_entries(int directory) {
    GArray *entries = g_array_new(false, false, sizeof(ProcEntry));
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", directory);
    g_autoptr(GPtrArray) names = list_directory(OWN_ROOT, path);
    FOR_EACH (const char *, name, names) {
        ProcEntry entry = {.entry = parse_pid(name)};
        entry.id = entry.entry > 0 ? own_id(directory, entry.entry) : 0;
        if (entry.id > 0)
            g_array_append_val(entries, entry);
    }
    return entries;
}

GArray *procfs_list_processes(void) {
    auto_fd proc = open("/proc", O_PATH | O_CLOEXEC);
    GArray *processes = list_entries(proc);
    // A sibling namespace has numbers at our depth too.
    for (guint i = processes->len; i-- > 0;) {
        ProcEntry process = g_array_index(processes, ProcEntry, i);
        if (entry_of(process.id) != process.entry)
            g_array_remove_index(processes, i);
    }
    g_array_sort(processes, compare_ids);
    return processes;
}

GArray *procfs_list_threads(int process_directory) {
    auto_fd tasks = openat(process_directory, "task", O_PATH | O_CLOEXEC);
    return list_entries(tasks);
}

static bool are_same_file(const char *one, const char *other) {
    struct stat first;
    struct stat second;
    return stat(one, &first) == 0 && stat(other, &second) == 0 && first.st_ino == second.st_ino;
}

// The file tells of the namespace that our children would get, and begins "monotonic SECONDS
// NANOSECONDS". Before Linux 6.2, `unshare --time` without --fork leaves us outside that.
static int64_t read_clock_offset(void) {
    g_autofree char *offsets = procfs_read(AT_FDCWD, "/proc/self/timens_offsets", NULL);
    char *rest = offsets ? strchr(offsets, ' ') : NULL;
    if (!rest || !are_same_file("/proc/self/ns/time", "/proc/self/ns/time_for_children"))
        return 0;
    int64_t seconds = g_ascii_strtoll(rest, &rest, 10);
    return seconds * (int64_t)SECOND + g_ascii_strtoll(rest, NULL, 10);
}

int64_t kernel_clock_offset(void) {
    static gsize is_read;
    static int64_t offset;
    if (g_once_init_enter(&is_read)) {
        offset = read_clock_offset();
        g_once_init_leave(&is_read, 1);
    }
    return offset;
}

long system_setting(const char *path, long fallback) {
    g_autofree char *contents = procfs_read(AT_FDCWD, path, NULL);
    return contents ? strtol(contents, NULL, 10) : fallback;
}

char *procfs_read_link(int directory, const char *name) {
    char target[PATH_MAX];
    ssize_t size = readlinkat(directory, name, target, sizeof target);
    return size < 0 ? NULL : g_strndup(target, (size_t)size);
}

bool procfs_descriptor_status(int directory, uint32_t descriptor, struct stat *out) {
    g_autofree char *path = g_strdup_printf("fd/%u", descriptor);
    struct statx status;
    if (statx(directory, path, AT_STATX_DONT_SYNC | AT_NO_AUTOMOUNT, STATX_TYPE | STATX_INO,
              &status) != 0)
        return false;
    *out = (struct stat){.st_ino = status.stx_ino, .st_mode = status.stx_mode};
    return true;
}
