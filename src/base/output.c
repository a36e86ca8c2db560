#include "base/output.h"

#include "base/files.h"
#include "base/invoker.h"
#include "base/log.h"
#include "base/output_path.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

struct Output {
    char *path;
    OutputMode mode;
    PathWalk place;
    int fd;
    bool is_draft;
    char *draft_name; // NULL while the draft has none
};

static GHashTable *inputs; // each as its file_identity

static const char *output_option = "-o";

void output_set_option(const char *option) {
    output_option = option;
}

bool output_failed(const char *path, int code, GError **error) {
    const char *fix = "choose another path with ";
    // Not every command that prints has -o.
    bool is_standard = strcmp(path, "-") == 0;
    if (is_standard && code != EPIPE)
        fix = "free some space, or redirect it elsewhere";
    else if (code == ENOSPC || code == EDQUOT || code == EFBIG)
        fix = "free some space, or choose another path with ";
    else if (code == ENOENT)
        fix = "create the directory, or choose another path with ";
    else if (code == EPIPE)
        fix = "keep its reader running, or write to a file with ";
    return fail(error, "cannot write %s: %s; %s%s", is_standard ? "standard output" : path,
                g_strerror(code), fix, g_str_has_suffix(fix, " ") ? output_option : "");
}

static char *file_identity(const struct stat *status) {
    return g_strdup_printf("%ju %ju", (uintmax_t)status->st_dev, (uintmax_t)status->st_ino);
}

void output_protect(int fd) {
    struct stat status;
    if (!inputs)
        inputs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
        g_hash_table_add(inputs, file_identity(&status));
}

void output_protect_path(const char *path) {
    auto_fd fd = path ? open(path, O_PATH | O_CLOEXEC) : -1;
    output_protect(fd);
}

static bool is_input(int directory, const char *name) {
    struct stat status;
    g_autofree char *identity =
        fstatat(directory, name, &status, 0) == 0 ? file_identity(&status) : NULL;
    return inputs && identity && g_hash_table_contains(inputs, identity);
}

static bool is_elf_file(const PathWalk *place) {
    auto_fd fd = open_regular_file(place->directory, place->name);
    char magic[SELFMAG];
    return read(fd, magic, sizeof magic) == sizeof magic && memcmp(magic, ELFMAG, SELFMAG) == 0;
}

static bool check_inputs_survive(const Output *output, GError **error) {
    const PathWalk *place = &output->place;
    // A profile is easily named after its program, which may be any process below the target.
    if (S_ISREG(place->status.st_mode) && is_elf_file(place))
        return fail_as(error, ERROR_USAGE,
                       "%s is a program, a library or a core dump; choose another path with -o",
                       output->path);
    g_autofree char *old = g_strconcat(place->name, ".old", NULL);
    if (is_input(place->directory, place->name))
        return fail_as(error, ERROR_USAGE,
                       "%s is the recording itself, or another input; choose another path with -o",
                       output->path);
    if (output->mode == OUTPUT_KEEP_OLD && S_ISREG(place->status.st_mode) &&
        is_input(place->directory, old))
        return fail_as(error, ERROR_USAGE,
                       "the present %s would be kept as %s, which is an input; choose another path "
                       "with -o",
                       output->path, old);
    return true;
}

static char *new_draft_name(void) {
    return g_strdup_printf(".ghc-spy-%08x%08x.part", g_random_int(), g_random_int());
}

// A new file, never the old one truncated: that might be a hard link to anything. A file without a
// name vanishes if we are killed, but NFS has no such files, and naming one takes /proc.
static int create_draft(Output *output) {
    int directory = output->place.directory;
    int fd = access("/proc/self/fd", F_OK) == 0
                 ? openat(directory, ".", O_RDWR | O_TMPFILE | O_CLOEXEC, 0666)
                 : -1;
    if (fd < 0) {
        output->draft_name = new_draft_name();
        fd = openat(directory, output->draft_name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    }
    output->is_draft = fd >= 0;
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

static bool open_place(Output *output, GError **error) {
    const char *path = output->path;
    PathWalk *place = &output->place;
    bool is_found = path_walk(path, place);
    if (place->foreign_link)
        return fail(error,
                    "will not write %s: '%s' is a symbolic link that belongs to user %u; remove "
                    "it, or choose another path with -o",
                    path, place->name, place->status.st_uid);
    if (g_str_has_suffix(path, "/") || (is_found && S_ISDIR(place->status.st_mode)))
        return fail(error, "cannot write %s: it names a directory; give -o a file's name", path);
    if (!is_found)
        return output_failed(path, errno, error);
    if (!check_inputs_survive(output, error))
        return false;
    output->fd = place->status.st_mode == 0 || S_ISREG(place->status.st_mode) ? create_draft(output)
                                                                              : open_special(place);
    return output->fd >= 0 || output_failed(path, errno, error);
}

Output *output_create(const char *path, OutputMode mode, GError **error) {
    g_autoptr(Output) output = g_new(Output, 1);
    *output = (Output){g_strdup(path), mode, .fd = -1};
    if (strcmp(path, "-") == 0)
        output->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
    else if (!open_place(output, error))
        return NULL;
    return g_steal_pointer(&output);
}

void output_destroy(Output *output) {
    if (!output)
        return;
    if (output->is_draft && output->draft_name)
        unlinkat(output->place.directory, output->draft_name, 0);
    fd_close(&output->fd);
    path_walk_clear(&output->place);
    g_free(output->draft_name);
    g_free(output->path);
    g_free(output);
}

int output_descriptor(const Output *output, GError **error) {
    int fd = fcntl(output->fd, F_DUPFD_CLOEXEC, 3);
    if (fd < 0)
        output_failed(output->path, errno, error);
    return fd;
}

bool output_displaces(const Output *output) {
    return output->is_draft && S_ISREG(output->place.status.st_mode);
}

static bool name_draft(Output *output) {
    if (output->draft_name)
        return true;
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", output->fd);
    output->draft_name = new_draft_name();
    return linkat(AT_FDCWD, link, output->place.directory, output->draft_name, AT_SYMLINK_FOLLOW) ==
           0;
}

static bool set_old_aside(const PathWalk *place) {
    g_autofree char *old = g_strconcat(place->name, ".old", NULL);
    return renameat(place->directory, place->name, place->directory, old) == 0 || errno == ENOENT;
}

bool output_commit(Output *output, GError **error) {
    const PathWalk *place = &output->place;
    if (!output->is_draft)
        return true;
    bool keeps_old = output->mode == OUTPUT_KEEP_OLD && output_displaces(output);
    if (!name_draft(output) || (keeps_old && !set_old_aside(place)) ||
        renameat(place->directory, output->draft_name, place->directory, place->name) != 0)
        return output_failed(output->path, errno, error);
    output->is_draft = false;
    if (keeps_old && !g_str_has_suffix(place->name, ".eventlog"))
        log_notice("the earlier %s is kept as %s.old", output->path, output->path);
    return true;
}

int output_open(const char *path, OutputMode mode, GError **error) {
    g_autoptr(Output) output = output_create(path, mode, error);
    return output && output_commit(output, error) ? output_descriptor(output, error) : -1;
}
