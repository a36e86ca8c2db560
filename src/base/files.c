#include "base/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <signal.h>
#include <sys/fsuid.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PAGE_BYTES ((uintptr_t)getpagesize())
#define STAT_BLOCK_BYTES 512
// A file system that compresses also stores less than a file's size, but not this much less.
#define MAX_SIZE_PER_STORED_BYTE 32
#define ALWAYS_READ_BYTES (256 * MIB)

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

uid_t files_act_as(uid_t user) {
    return (uid_t)setfsuid(user);
}

bool file_is_trusted_by(const struct stat *status, uid_t owner) {
    return status->st_uid == owner || status->st_uid == 0 || status->st_uid == getuid();
}

bool file_is_mostly_holes(const struct stat *status) {
    return (uint64_t)status->st_size > ALWAYS_READ_BYTES + MAX_SIZE_PER_STORED_BYTE *
                                                               STAT_BLOCK_BYTES *
                                                               (uint64_t)status->st_blocks;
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
    int protection = PROT_READ | PROT_WRITE;
    int flags = MAP_PRIVATE | MAP_NORESERVE;
    size_t size = (size_t)status.st_size;
    void *data = mmap(NULL, size + PAGE_BYTES, protection, flags | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED)
        return false;
    if (mmap(data, size, protection, flags | MAP_FIXED, fd, 0) == MAP_FAILED) {
        munmap(data, size + PAGE_BYTES);
        return false;
    }
    *out = (Bytes){data, size};
    return true;
}

void unmap_file(Bytes *mapped) {
    if (mapped->data)
        munmap((void *)mapped->data, mapped->size + PAGE_BYTES);
    *mapped = (Bytes){0};
}

// The copy is shared memory, because release_pages would empty private memory.
bool freeze_pages(Bytes part) {
    uint8_t *start = (uint8_t *)part.data - (uintptr_t)part.data % PAGE_BYTES;
    size_t size = (size_t)(part.data - start) + part.size;
    size += -size % PAGE_BYTES;
    g_autofree void *copy = g_memdup2(start, size);
    if (mmap(start, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
        MAP_FAILED)
        return false;
    memcpy(start, copy, size);
    return true;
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

int temporary_file_open(void) {
    g_autofree char *path = NULL;
    int fd = g_file_open_tmp("ghc-spy-XXXXXX", &path, NULL);
    if (fd >= 0)
        unlink(path);
    return fd;
}
