#include "process/mapped_file.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/impatient_open.h"
#include "process/procfs.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#define VDSO "[vdso]"
#define DELETED_SUFFIX " (deleted)"

static GMutex lock;
static GHashTable *open_files;
static uint64_t last_serial;

// Files are told apart by the device that stat gives. A mapping's own device is that of the whole
// file system, within which inode numbers repeat: on btrfs in each subvolume, and on overlayfs in
// each layer.
static guint hash_identity(const void *file) {
    return (guint)((const MappedFile *)file)->inode;
}

static gboolean same_identity(const void *left, const void *right) {
    const MappedFile *a = left;
    const MappedFile *b = right;
    return a->inode == b->inode && a->status.st_dev == b->status.st_dev;
}

// Every 64-bit process has the same vDSO as we do. Its section headers come last.
static int copy_own_vdso(void) {
    const Elf64_Ehdr *image = as_key(getauxval(AT_SYSINFO_EHDR));
    auto_fd fd = image ? memfd_create("vdso", MFD_CLOEXEC) : -1;
    if (fd < 0 || !write_all(fd, image, image->e_shoff + image->e_shnum * sizeof(Elf64_Shdr)))
        return -1;
    return fd_steal(&fd);
}

static bool is_mapped_inode(int fd, const MappingReport *mapping, struct stat *status) {
    if (fd < 0 || fstat(fd, status) != 0 || status->st_ino != mapping->inode)
        return false;
    // These two give stat another device number than they give mappings.
    struct statfs filesystem;
    return status->st_dev == mapping->device ||
           (fstatfs(fd, &filesystem) == 0 &&
            (filesystem.f_type == OVERLAYFS_SUPER_MAGIC || filesystem.f_type == BTRFS_SUPER_MAGIC));
}

static int open_through_process(int process, const char *link, const MappingReport *mapping,
                                bool *is_stalled) {
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d/%s", process, link);
    g_autofree char *group = g_strdup_printf("device %" PRIu64, mapping->device);
    auto_fd fd = impatient_open(OWN_ROOT, path, group, mapping->path);
    *is_stalled = fd < 0 && errno == ETIMEDOUT;
    struct stat status;
    return is_mapped_inode(fd, mapping, &status) ? fd_steal(&fd) : -1;
}

// Without asking a server, which may have stopped answering since the file was opened.
static bool read_cached_status(int directory, const char *path, unsigned wanted,
                               struct statx *out) {
    return statx(directory, path, AT_EMPTY_PATH | AT_STATX_DONT_SYNC, wanted, out) == 0;
}

// A file changed since it was mapped may be a new one that reuses the inode.
static int open_by_path(int root, const MappingReport *mapping) {
    // A path may by now lead to any file system, so its stall says nothing of the mapping's own.
    auto_fd fd = impatient_open(root, mapping->path, "paths", mapping->path);
    struct stat status;
    if (!is_mapped_inode(fd, mapping, &status))
        return -1;
    uint64_t now = clock_read(CLOCK_REALTIME);
    uint64_t changed = nanoseconds_of(status.st_ctim);
    bool changed_since = changed <= now && now - changed < clock_now() - mapping->time;
    return changed_since ? -1 : fd_steal(&fd);
}

static int open_root(int process) {
    auto_fd root = openat(process, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct statx theirs;
    struct statx ours;
    unsigned wanted = STATX_INO | STATX_MNT_ID;
    if (root < 0 || !read_cached_status(root, "", wanted, &theirs) ||
        !read_cached_status(AT_FDCWD, "/", wanted, &ours) ||
        (theirs.stx_ino == ours.stx_ino && theirs.stx_mnt_id == ours.stx_mnt_id))
        return OWN_ROOT;
    return fd_steal(&root);
}

// /proc spells the paths of a chrooted process from our root, while perf spells them from its own.
static const char *path_under_root(int process, const char *path) {
    char root[PATH_MAX];
    ssize_t length = readlinkat(process, "root", root, sizeof root);
    bool inside = length > 1 && strncmp(path, root, (size_t)length) == 0 && path[length] == '/';
    return inside ? path + length : path;
}

static void locate(MappedFile *file, pid_t pid, const MappingReport *mapping) {
    auto_fd process = procfs_open(pid);
    file->root = open_root(process);
    file->path = g_strdup(path_under_root(process, mapping->path));
    if (g_str_has_suffix(file->path, DELETED_SUFFIX))
        file->path[strlen(file->path) - strlen(DELETED_SUFFIX)] = '\0';

    g_autofree char *range =
        g_strdup_printf("map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);
    bool is_stalled;
    file->fd = open_through_process(process, range, mapping, &is_stalled);
    if (file->fd < 0 && !is_stalled)
        file->fd = open_through_process(process, "exe", mapping, &is_stalled);
    if (is_stalled)
        return;
    if (file->fd < 0 && file->root != OWN_ROOT)
        file->fd = open_by_path(file->root, mapping);
    if (file->fd < 0)
        file->fd = open_by_path(OWN_ROOT, mapping);
}

// A new reference to the open file with this identity, unless that has been rewritten.
static MappedFile *find_open(const MappedFile *identity) {
    g_mutex_lock(&lock);
    if (!open_files)
        open_files = g_hash_table_new(hash_identity, same_identity);
    MappedFile *file = g_hash_table_lookup(open_files, identity);
    if (file)
        file->references++;
    g_mutex_unlock(&lock);
    if (file && mapped_file_changed(file))
        g_clear_pointer(&file, mapped_file_unref);
    return file;
}

static gboolean is_at_same_path(void *open, void *unused, void *wanted) {
    const MappedFile *a = open;
    const MappedFile *b = wanted;
    return a->inode == b->inode && a->device == b->device && strcmp(a->path, b->path) == 0;
}

// For a process that has gone, whose root directory and files can no longer be reached.
static MappedFile *find_by_path(MappedFile *wanted) {
    g_mutex_lock(&lock);
    const MappedFile *file = g_hash_table_find(open_files, is_at_same_path, wanted);
    MappedFile identity = file ? *file : (MappedFile){0};
    g_mutex_unlock(&lock);
    return file ? find_open(&identity) : NULL;
}

MappedFile *mapped_file_open(pid_t pid, const MappingReport *mapping) {
    bool is_vdso = strcmp(mapping->path, VDSO) == 0 && mapping->start > UINT32_MAX;
    if (mapping->inode == 0 && !is_vdso)
        return NULL;
    MappedFile identity = {.device = mapping->device,
                           .inode = mapping->inode,
                           .root = OWN_ROOT,
                           .status.st_dev = mapping->device,
                           .references = 1};
    MappedFile *file = find_open(&identity);
    if (file)
        return file;

    file = g_memdup2(&identity, sizeof identity);
    if (is_vdso) {
        file->path = g_strdup(VDSO);
        file->fd = copy_own_vdso();
    } else {
        locate(file, pid, mapping);
    }
    bool is_open = file->fd >= 0 && fstat(file->fd, &file->status) == 0;
    if (is_vdso)
        file->status.st_dev = mapping->device; // not that of our copy
    MappedFile *known = is_open ? find_open(file) : find_by_path(file);
    if (known) {
        mapped_file_unref(file);
        return known;
    }
    g_mutex_lock(&lock);
    file->serial = ++last_serial;
    if (is_open)
        g_hash_table_add(open_files, file);
    g_mutex_unlock(&lock);
    return file;
}

MappedFile *mapped_file_open_path(const char *path) {
    MappedFile *file = g_new(MappedFile, 1);
    *file = (MappedFile){
        .fd = open_regular_file(OWN_ROOT, path), OWN_ROOT, g_strdup(path), .references = 1};
    fstat(file->fd, &file->status);
    g_mutex_lock(&lock);
    file->serial = ++last_serial;
    g_mutex_unlock(&lock);
    return file;
}

MappedFile *mapped_file_ref(MappedFile *file) {
    g_mutex_lock(&lock);
    if (file)
        file->references++;
    g_mutex_unlock(&lock);
    return file;
}

void mapped_file_unref(MappedFile *file) {
    if (!file)
        return;
    g_mutex_lock(&lock);
    bool unused = --file->references == 0;
    if (unused && open_files && g_hash_table_lookup(open_files, file) == file)
        g_hash_table_remove(open_files, file);
    g_mutex_unlock(&lock);
    if (!unused)
        return;
    fd_close(&file->fd);
    fd_close(&file->root);
    g_free(file->path);
    g_free(file);
}

bool mapped_file_changed(const MappedFile *file) {
    struct statx now;
    return file->fd >= 0 && (!read_cached_status(file->fd, "", STATX_SIZE | STATX_MTIME, &now) ||
                             now.stx_size != (uint64_t)file->status.st_size ||
                             now.stx_mtime.tv_sec != file->status.st_mtim.tv_sec ||
                             now.stx_mtime.tv_nsec != file->status.st_mtim.tv_nsec);
}

Binary *mapped_file_binary(const MappedFile *file) {
    return file && file->fd >= 0 && !mapped_file_changed(file) ? binary_open(file->fd) : NULL;
}
