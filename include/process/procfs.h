// Reading /proc. Every pid here is one of our own PID namespace, even when /proc was mounted by
// an enclosing namespace and numbers processes differently.
#pragma once

#include "base/base.h"

#include <sys/stat.h>

typedef struct {
    char state;
    pid_t parent;
    bool has_execed;
    uint64_t cpu_time;
    uint64_t stack_start;
} ProcessStat;

typedef struct {
    pid_t id;
    pid_t entry; // its name in /proc
} ProcEntry;

// A descriptor that becomes readable when the process exits, or -1.
int process_handle_open(pid_t pid);

// The process's directory, or -1. If its main thread has exited, where /proc shows no mappings or
// files, this is the directory of another thread.
int procfs_open(pid_t pid);
// The process's own directory in any case, which lists its threads for as long as it has any.
int procfs_open_main_thread(pid_t pid);
// One of the process's threads that has not exited, or 0.
pid_t procfs_live_thread(pid_t pid);
int procfs_open_thread(int process_directory, ProcEntry thread);
// A whole file with a NUL added, or NULL.
char *procfs_read(int directory, const char *name, size_t *size);
// Where a link such as "fd/3" leads, or NULL.
char *procfs_read_link(int directory, const char *name);
// The type and inode of one of a process's open files. It never asks a file server, which may hang.
bool procfs_descriptor_status(int directory, uint32_t descriptor, struct stat *out);
// The value in a text or a file of "Key: value" lines, or NULL. The first line is passed over.
char *procfs_value(const char *contents, const char *key);
char *procfs_field(int directory, const char *name, const char *key);
bool procfs_stat(int directory, ProcessStat *out);
// The process that a thread belongs to, or 0.
pid_t procfs_process_of_thread(pid_t thread);

// Of ProcEntry.
GArray *procfs_list_threads(int process_directory);
GArray *procfs_list_processes(void);

// What to add to a time from BPF or perf to have it by our own clock. It is 0 unless we are in a
// time namespace, of which those two know nothing.
int64_t kernel_clock_offset(void);

// A number in a file such as /proc/sys/kernel/perf_event_paranoid.
long system_setting(const char *path, long fallback);
