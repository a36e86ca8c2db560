#include "probes/placements.h"

#include "base/clock.h"
#include "probes/cost.h"

#include <unistd.h>

// A file stays probed when its last process has gone, in case the program is run again.
#define MAX_FILES_EVERYWHERE 64
#define EVERY_PROCESS 0
#define OF_NO_PROBE ((ProbeCookie){.meter = OWN_METER})

typedef struct {
    GArray *points;
    uint64_t everywhere_since; // or 0
    GHashTable *pids;          // the set of processes that were asked for
    GHashTable *placed;        // PlacedProbes by pid, or by EVERY_PROCESS
} ProbedFile;

static const ProbePoint *first_point(const GArray *points) {
    return &g_array_index(points, ProbePoint, 0);
}

static void file_destroy(void *pointer) {
    ProbedFile *file = pointer;
    g_array_unref(file->points);
    g_hash_table_unref(file->pids);
    g_hash_table_unref(file->placed);
    g_free(file);
}

void placements_init(ProbePlacements *placements, const struct sampler_bpf *program,
                     GThreadPool *remover, ProbeCookie cookie) {
    *placements = (ProbePlacements){program, remover, cookie,
                                    .files = g_ptr_array_new_with_free_func(file_destroy)};
}

void placements_clear(ProbePlacements *placements) {
    placements_disarm(placements);
    g_ptr_array_unref(placements->files);
}

static bool place(const ProbePlacements *placements, ProbedFile *file, pid_t pid, GError **error) {
    void *key = GINT_TO_POINTER(file->everywhere_since ? EVERY_PROCESS : pid);
    // Before the first window there is a trial, so that a refusal comes before the recording.
    bool is_trial = placements->cookie.window == 0;
    if (!(placements->is_armed || is_trial) || g_hash_table_contains(file->placed, key))
        return true;
    PlacedProbes *probes = bpf_probes_place(placements->program, GPOINTER_TO_INT(key), file->points,
                                            is_trial ? OF_NO_PROBE : placements->cookie, error);
    if (probes && is_trial)
        g_thread_pool_push(placements->remover, probes, NULL);
    else if (probes)
        g_hash_table_insert(file->placed, key, probes);
    return probes;
}

// Takes over `points`, which are all in one file.
static ProbedFile *file_for(ProbePlacements *placements, GArray *points, bool may_be_everywhere) {
    const ProbePoint *own = first_point(points);
    FOR_EACH (ProbedFile *, known, placements->files) {
        const struct stat *other = &first_point(known->points)->file->status;
        if (other->st_dev == own->file->status.st_dev &&
            other->st_ino == own->file->status.st_ino) {
            g_array_unref(points);
            return known;
        }
        // Two containers of one image show the same file under two devices. The kernel knows it as
        // one, so breakpoints for every process would be hit twice.
        placements->is_narrowed |= other->st_size == own->file->status.st_size &&
                                   other->st_mtime == own->file->status.st_mtime &&
                                   first_point(known->points)->offset == own->offset;
    }
    bool is_everywhere = may_be_everywhere && own->is_in_haskell_file && !placements->is_narrowed &&
                         placements->files->len < MAX_FILES_EVERYWHERE;
    ProbedFile *file = g_new(ProbedFile, 1);
    *file = (ProbedFile){points, is_everywhere ? clock_now() : 0, g_hash_table_new(NULL, NULL),
                         g_hash_table_new(NULL, NULL)};
    g_ptr_array_add(placements->files, file);
    return file;
}

bool placements_add(ProbePlacements *placements, const ProbeOrder *order, bool *was_covered,
                    GError **error) {
    for (guint i = 0; i < order->points->len;) {
        const ProbePoint *all = first_point(order->points);
        GArray *points = probe_points_create();
        for (const MappedFile *own = all[i].file; i < order->points->len && all[i].file == own;
             i++) {
            mapped_file_ref(all[i].file);
            g_array_append_val(points, all[i]);
        }
        ProbedFile *file = file_for(placements, points, order->may_be_everywhere);
        bool is_new = g_hash_table_add(file->pids, GINT_TO_POINTER(order->pid));
        *was_covered &=
            !is_new || (file->everywhere_since && file->everywhere_since <= order->started);
        if (is_new && !place(placements, file, order->pid, error)) {
            g_hash_table_remove(file->pids, GINT_TO_POINTER(order->pid));
            return false;
        }
    }
    return true;
}

void placements_remove(ProbePlacements *placements, pid_t pid) {
    for (guint i = placements->files->len; i-- > 0;) {
        ProbedFile *file = placements->files->pdata[i];
        void *probes;
        g_hash_table_remove(file->pids, GINT_TO_POINTER(pid));
        if (g_hash_table_steal_extended(file->placed, GINT_TO_POINTER(pid), NULL, &probes))
            g_thread_pool_push(placements->remover, probes, NULL);
        if (!file->everywhere_since && g_hash_table_size(file->pids) == 0)
            g_ptr_array_remove_index(placements->files, i);
    }
}

static GPtrArray *take_placed(const ProbePlacements *placements) {
    GPtrArray *taken = g_ptr_array_new();
    FOR_EACH (ProbedFile *, file, placements->files) {
        GHashTableIter iterator;
        g_hash_table_iter_init(&iterator, file->placed);
        for (void *probes; g_hash_table_iter_next(&iterator, NULL, &probes);)
            g_ptr_array_add(taken, probes);
        g_hash_table_remove_all(file->placed);
    }
    return taken;
}

// A process may have exited since it was added, and then needs none.
GPtrArray *placements_arm(ProbePlacements *placements) {
    GPtrArray *earlier = take_placed(placements);
    placements->is_armed = true;
    placements->cookie.window++;
    FOR_EACH (ProbedFile *, file, placements->files) {
        file->everywhere_since = placements->is_narrowed ? 0 : file->everywhere_since;
        if (file->everywhere_since)
            place(placements, file, EVERY_PROCESS, NULL);
        GHashTableIter iterator;
        g_hash_table_iter_init(&iterator, file->pids);
        for (void *pid; g_hash_table_iter_next(&iterator, &pid, NULL);)
            place(placements, file, GPOINTER_TO_INT(pid), NULL);
    }
    return earlier;
}

void placements_release(ProbePlacements *placements, GPtrArray *earlier) {
    FOR_EACH (PlacedProbes *, probes, earlier)
        g_thread_pool_push(placements->remover, probes, NULL);
    g_ptr_array_unref(earlier);
}

void placements_disarm(ProbePlacements *placements) {
    placements->is_armed = false;
    placements_release(placements, take_placed(placements));
}

bool placements_need_narrowing(const ProbePlacements *placements) {
    FOR_EACH (const ProbedFile *, file, placements->files) {
        if (file->everywhere_since && placements->is_narrowed)
            return placements->is_armed;
    }
    return false;
}

bool placements_may_be_inherited(const ProbePlacements *placements) {
    FOR_EACH (const ProbedFile *, file, placements->files) {
        if (!file->everywhere_since)
            return placements->is_armed;
    }
    return false;
}

// Whenever a probe is removed, the kernel takes its breakpoints out of every process that no other
// probe asks for. So this places one for our own process, and removes it.
void placements_clear_inherited(ProbePlacements *placements) {
    FOR_EACH (const ProbedFile *, file, placements->files) {
        PlacedProbes *probes =
            file->everywhere_since || !placements->is_armed
                ? NULL
                : bpf_probes_place(placements->program, getpid(), file->points, OF_NO_PROBE, NULL);
        if (probes)
            g_thread_pool_push(placements->remover, probes, NULL);
    }
}
