#include "base/output.h"

#include "base/invoker.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define MAX_LINKS 40

// A path followed one component at a time, so that each link can be checked.
typedef struct {
    int directory;
    char *name;         // the current component, within `directory`
    GString *rest;      // the components after it
    struct stat status; // of `name`; all zero if it does not exist
    bool foreign_link;
} PathWalk;

static void path_walk_clear(PathWalk *walk) {
    fd_close(&walk->directory);
    g_free(walk->name);
    g_string_free(walk->rest, true);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PathWalk, path_walk_clear)

bool output_failed(const char *path, int code, GError **error) {
    const char *fix = "choose another path with -o";
    if (code == ENOSPC || code == EDQUOT || code == EFBIG)
        fix = "free some space, or choose another path with -o";
    else if (code == ENOENT)
        fix = "create the directory, or choose another path with -o";
    else if (code == EPIPE)
        fix = "keep its reader running, or write to a file with -o";
    return fail(error, "cannot write %s: %s; %s", strcmp(path, "-") == 0 ? "standard output" : path,
                g_strerror(code), fix);
}

static bool is_trusted(uid_t owner) {
    Invoker invoker;
    return owner == 0 || owner == geteuid() || (invoker_find(&invoker) && owner == invoker.uid);
}

static bool enter(PathWalk *walk, int directory) {
    fd_close(&walk->directory);
    walk->directory = directory;
    return directory >= 0;
}

static bool take_component(PathWalk *walk) {
    if (walk->rest->str[0] == '/' && !enter(walk, open("/", O_PATH | O_CLOEXEC)))
        return false;
    const char *start = walk->rest->str + strspn(walk->rest->str, "/");
    const char *end = strchrnul(start, '/');
    g_free(walk->name);
    walk->name = end > start ? g_strndup(start, (size_t)(end - start)) : g_strdup(".");
    g_string_erase(walk->rest, 0, end + strspn(end, "/") - walk->rest->str);
    return true;
}

static bool splice_link(PathWalk *walk, int link) {
    char target[PATH_MAX];
    ssize_t length = readlinkat(link, "", target, sizeof target);
    if (length <= 0)
        return false;
    if (walk->rest->len > 0)
        g_string_prepend_c(walk->rest, '/');
    g_string_prepend_len(walk->rest, target, length);
    return true;
}

// Links such as /proc/self/fd/1 have no usable text, and only the kernel can follow them.
static bool is_kernel_link(int link) {
    struct statfs filesystem;
    return fstatfs(link, &filesystem) == 0 && filesystem.f_type == PROC_SUPER_MAGIC;
}

// Stops at the last component. On failure errno says why.
static bool walk_to_end(PathWalk *walk) {
    for (int links = 0; links < MAX_LINKS;) {
        if (!take_component(walk))
            return false;
        bool is_last = walk->rest->len == 0;
        walk->status = (struct stat){0};
        auto_fd entry = openat(walk->directory, walk->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        if (entry < 0 || fstat(entry, &walk->status) != 0)
            return is_last && errno == ENOENT;

        bool is_link = S_ISLNK(walk->status.st_mode);
        walk->foreign_link = is_link && !is_trusted(walk->status.st_uid);
        if (walk->foreign_link)
            return false;
        if (is_link && !is_kernel_link(entry)) {
            links++;
            if (!splice_link(walk, entry))
                return false;
        } else if (is_last) {
            return true;
        } else if (!enter(walk, is_link ? openat(walk->directory, walk->name, O_PATH | O_CLOEXEC)
                                        : fd_steal(&entry))) {
            return false;
        }
    }
    errno = ELOOP;
    return false;
}

// A new file, never the old one truncated: that might be a hard link to anything.
static int create_file(const PathWalk *walk, OutputMode mode) {
    if (S_ISREG(walk->status.st_mode)) {
        g_autofree char *old = g_strconcat(walk->name, ".old", NULL);
        if (mode == OUTPUT_KEEP_OLD ? renameat(walk->directory, walk->name, walk->directory, old)
                                    : unlinkat(walk->directory, walk->name, 0))
            return -1;
    }
    int fd = openat(walk->directory, walk->name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    Invoker invoker;
    if (fd >= 0 && invoker_find(&invoker) && fchown(fd, invoker.uid, invoker.gid) != 0)
        errno = 0; // some filesystems have no owners
    return fd;
}

// A device, a FIFO or a link in /proc.
static int open_special(const PathWalk *walk) {
    if (S_ISLNK(walk->status.st_mode))
        return openat(walk->directory, walk->name, O_WRONLY | O_APPEND | O_CLOEXEC);
    auto_fd fd = openat(walk->directory, walk->name, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
    struct stat opened;
    if (fd < 0 || fstat(fd, &opened) != 0)
        return -1;
    errno = EEXIST;
    return S_ISREG(opened.st_mode) ? -1 : fd_steal(&fd);
}

int output_open(const char *path, OutputMode mode, GError **error) {
    g_auto(PathWalk)
        walk = {.directory = open(".", O_PATH | O_CLOEXEC), .rest = g_string_new(path)};
    int fd = -1;
    if (strcmp(path, "-") == 0)
        fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
    else if (walk_to_end(&walk))
        fd = walk.status.st_mode == 0 || S_ISREG(walk.status.st_mode) ? create_file(&walk, mode)
                                                                      : open_special(&walk);
    if (walk.foreign_link)
        fail(error,
             "will not write %s: '%s' is a symbolic link that belongs to user %u; remove it, or "
             "choose another path with -o",
             path, walk.name, walk.status.st_uid);
    else if (fd < 0)
        output_failed(path, errno, error);
    return fd;
}
