#include "base/output_path.h"

#include "base/invoker.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#define MAX_LINKS 40

void path_walk_clear(PathWalk *walk) {
    if (!walk->rest)
        return;
    fd_close(&walk->directory);
    g_free(walk->name);
    g_string_free(walk->rest, true);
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

bool path_walk(const char *path, PathWalk *out) {
    *out = (PathWalk){.directory = open(".", O_PATH | O_CLOEXEC), .rest = g_string_new(path)};
    return walk_to_end(out);
}
