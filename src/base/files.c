#include "base/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PAGE_BYTES ((uintptr_t)4096)

int open_in_root(int root, const char *path, int flags) {
    if (root == OWN_ROOT)
        return open(path, flags | O_CLOEXEC);
    struct open_how how = {.flags = (unsigned)(flags | O_CLOEXEC), .resolve = RESOLVE_IN_ROOT};
    return (int)syscall(SYS_openat2, root, path, &how, sizeof how);
}

int open_regular_file(int root, const char *path) {
    auto_fd handle = open_in_root(root, path, O_PATH);
    struct stat status;
    if (handle < 0 || fstat(handle, &status) != 0)
        return -1;
    if (!S_ISREG(status.st_mode)) {
        errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
        return -1;
    }
    g_autofree char *same_file = g_strdup_printf("/proc/self/fd/%d", handle);
    int fd = open(same_file, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    bool proc_is_missing = fd < 0 && errno == ENOENT;
    return proc_is_missing ? open_in_root(root, path, O_RDONLY | O_NONBLOCK) : fd;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

GPtrArray *list_directory(int root, const char *path) {
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    auto_fd fd = open_in_root(root, path, O_RDONLY | O_DIRECTORY);
    DIR *directory = fd < 0 ? NULL : fdopendir(fd);
    if (!directory)
        return names;
    fd_steal(&fd);
    for (const struct dirent *entry; (entry = readdir(directory));) {
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            g_ptr_array_add(names, g_strdup(entry->d_name));
    }
    closedir(directory);
    g_ptr_array_sort(names, compare_names);
    return names;
}

static void replace_lost_page(int number, siginfo_t *fault, void *context) {
    void *page = (char *)fault->si_addr - (uintptr_t)fault->si_addr % PAGE_BYTES;
    if (fault->si_code != BUS_ADRERR ||
        mmap(page, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
             0) == MAP_FAILED) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

bool map_file(int fd, Bytes *out) {
    struct sigaction action = {.sa_sigaction = replace_lost_page, .sa_flags = SA_SIGINFO};
    struct stat status;
    if (sigaction(SIGBUS, &action, NULL) != 0 || fstat(fd, &status) != 0)
        return false;
    // Writable, because libelf edits section headers in place when it decompresses.
    void *data = mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_NORESERVE, fd, 0);
    if (data == MAP_FAILED)
        return false;
    *out = (Bytes){data, (size_t)status.st_size};
    return true;
}

void unmap_file(Bytes *mapped) {
    if (mapped->data)
        munmap((void *)mapped->data, mapped->size);
    *mapped = (Bytes){0};
}

void release_pages(Bytes mapped) {
    size_t head = -(uintptr_t)mapped.data % PAGE_BYTES;
    if (mapped.size > head)
        madvise((void *)(mapped.data + head), (mapped.size - head) & -PAGE_BYTES, MADV_DONTNEED);
}

bool write_all(int fd, const void *data, size_t size) {
    for (const char *at = data; size > 0;) {
        ssize_t written = write(fd, at, size);
        if (written < 0 && errno == EINTR)
            continue;
        if (written < 0)
            return false;
        at += written;
        size -= (size_t)written;
    }
    return true;
}
