#include "base/impatient_open.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/log.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <unistd.h>

// The wait is counted in steps, so that a time when all of ghc-spy was suspended counts as one.
#define WAIT_STEPS 20

// Shared by the two threads, and freed by the last of them.
typedef struct {
    int root;
    char *path;
    char *group;
    int fd;
    int failure;
    bool is_done;
} Request;

static atomic_uint_fast64_t limit;
static GMutex lock; // for `stalled`, and the results in each Request
static GCond has_finished;
static GList *stalled; // of the Requests that were given up, and have yet to return

void impatient_open_set_limit(uint64_t time) {
    limit = time;
}

static void request_clear(void *pointer) {
    Request *request = pointer;
    fd_close(&request->root);
    fd_close(&request->fd);
    g_free(request->path);
    g_free(request->group);
}

// An open may be answered from the kernel's caches, so the file's two ends are read as well. That
// is where an ELF file has its headers.
static void read_both_ends(int fd) {
    struct stat status;
    char byte;
    if (fstat(fd, &status) == 0 && pread(fd, &byte, 1, 0) == 1)
        (void)!pread(fd, &byte, 1, status.st_size - 1);
}

static void *serve(void *pointer) {
    Request *request = pointer;
    int fd = open_regular_file(request->root, request->path);
    int failure = errno;
    read_both_ends(fd);
    g_mutex_lock(&lock);
    request->fd = fd;
    request->failure = failure;
    request->is_done = true;
    stalled = g_list_remove(stalled, request);
    g_cond_broadcast(&has_finished);
    g_mutex_unlock(&lock);
    g_atomic_rc_box_release_full(request, request_clear);
    return NULL;
}

static bool is_stalled(const char *group) {
    bool is_found = false;
    g_mutex_lock(&lock);
    for (const GList *at = stalled; at; at = at->next)
        is_found |= strcmp(((const Request *)at->data)->group, group) == 0;
    g_mutex_unlock(&lock);
    return is_found;
}

// False if it is given up.
static bool await(Request *request) {
    g_mutex_lock(&lock);
    for (int step = 0; step < WAIT_STEPS; step++) {
        gint64 until = (gint64)((clock_now() + limit / WAIT_STEPS) / MICROSECOND);
        while (!request->is_done && g_cond_wait_until(&has_finished, &lock, until))
            continue;
    }
    bool is_done = request->is_done;
    if (!is_done)
        stalled = g_list_prepend(stalled, request);
    g_mutex_unlock(&lock);
    return is_done;
}

int impatient_open(int root, const char *path, const char *group, const char *name) {
    if (!limit)
        return open_regular_file(root, path);
    if (is_stalled(group)) {
        errno = ETIMEDOUT;
        return -1;
    }
    // The caller may close `root` while the thread still uses it.
    int own_root = root == OWN_ROOT ? OWN_ROOT : fcntl(root, F_DUPFD_CLOEXEC, 0);
    if (root != OWN_ROOT && own_root < 0)
        return -1;
    Request *request = g_atomic_rc_box_new(Request);
    *request = (Request){own_root, g_strdup(path), g_strdup(group), .fd = -1};
    GThread *thread = g_thread_try_new("open", serve, g_atomic_rc_box_acquire(request), NULL);
    if (thread)
        g_thread_unref(thread);
    else
        serve(request);
    bool is_done = await(request);
    int fd = is_done ? fd_steal(&request->fd) : -1;
    int failure = is_done ? request->failure : ETIMEDOUT;
    g_atomic_rc_box_release_full(request, request_clear);
    if (!is_done)
        log_notice("%s is on a file system that does not answer, so code from there has no names; "
                   "check its mount, and then start ghc-spy again",
                   name);
    errno = failure;
    return fd;
}
