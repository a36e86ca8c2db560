#include "process/descendants.h"

#include "process/procfs.h"

#include <sys/stat.h>

bool process_may_be_followed(pid_t pid) {
    auto_fd directory = procfs_open(pid);
    struct stat theirs;
    struct stat ours;
    return fstatat(directory, "exe", &theirs, 0) == 0 && stat("/proc/self/exe", &ours) == 0 &&
           (theirs.st_ino != ours.st_ino || theirs.st_dev != ours.st_dev);
}

pid_t process_parent(pid_t pid) {
    auto_fd directory = procfs_open_main_thread(pid);
    ProcessStat status;
    return procfs_stat(directory, &status) ? status.parent : 0;
}

// From a pid to the GSList of its children's.
static GHashTable *read_process_tree(void) {
    GHashTable *children = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_slist_free);
    g_autoptr(GArray) processes = procfs_list_processes();
    for (guint i = processes->len; i-- > 0;) {
        pid_t pid = g_array_index(processes, ProcEntry, i).id;
        void *parent = GINT_TO_POINTER(process_parent(pid));
        void *siblings = NULL;
        g_hash_table_steal_extended(children, parent, NULL, &siblings);
        g_hash_table_insert(children, parent, g_slist_prepend(siblings, GINT_TO_POINTER(pid)));
    }
    return children;
}

// The search goes on below a process that is closed to us, such as sudo.
GArray *process_descendants(const pid_t *roots, size_t root_count) {
    g_autoptr(GHashTable) children = read_process_tree();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_auto(GQueue) parents = G_QUEUE_INIT;
    for (size_t i = 0; i < root_count; i++) {
        g_hash_table_add(seen, GINT_TO_POINTER(roots[i]));
        g_queue_push_tail(&parents, GINT_TO_POINTER(roots[i]));
    }
    GArray *descendants = g_array_new(false, false, sizeof(pid_t));
    for (void *parent; (parent = g_queue_pop_head(&parents));) {
        for (const GSList *at = g_hash_table_lookup(children, parent); at; at = at->next) {
            pid_t pid = GPOINTER_TO_INT(at->data);
            if (!g_hash_table_add(seen, at->data))
                continue;
            g_queue_push_tail(&parents, at->data);
            if (process_may_be_followed(pid))
                g_array_append_val(descendants, pid);
        }
    }
    return descendants;
}
