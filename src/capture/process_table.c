#include "capture/process_table.h"

#include "base/clock.h"
#include "process/descendants.h"
#include "process/procfs.h"

// Other threads, and the kernel's clean-up, may be sampled a little after the main thread exits.
#define TIME_KEPT_AFTER_EXIT (200 * MILLISECOND)
// Bounds the descriptors held for idle processes, which are read again if they wake.
#define TIME_KEPT_WHILE_IDLE (30 * SECOND)
#define MAX_DESCENDANT_SCANS 4
// Most children run another program within this time, and are of no interest before that.
#define TIME_TO_EXEC (10 * MILLISECOND)
#define SWEEP_INTERVAL (200 * MILLISECOND)

typedef struct {
    char *name;
    Process *process; // made when it is first sampled
    CodeMap *map;
    bool is_stale; // reports have been lost since its mappings were read
    bool has_identity;
    bool has_lost_main_thread;
    bool is_fork;
    uint64_t started; // see Process
    uint64_t start_time;
    uint64_t exec_count;
    uint64_t expiry;
    uint64_t announced_map;
} Entry;

struct ProcessTable {
    Sideband *sideband;
    bool tracks_everything;
    GHashTable *entries;
    GPtrArray *changes; // sorted, latest first
    uint64_t next_sweep;
    bool is_quiet;
    bool ignores_children;
};

static void entry_destroy(void *pointer) {
    Entry *entry = pointer;
    g_free(entry->name);
    process_unref(entry->process);
    code_map_unref(entry->map);
    g_free(entry);
}

ProcessTable *process_table_create(Sideband *sideband, bool tracks_everything) {
    ProcessTable *table = g_new(ProcessTable, 1);
    *table = (ProcessTable){sideband, tracks_everything,
                            g_hash_table_new_full(NULL, NULL, NULL, entry_destroy),
                            g_ptr_array_new_with_free_func(g_free)};
    return table;
}

void process_table_destroy(ProcessTable *table) {
    if (!table)
        return;
    sideband_destroy(table->sideband);
    g_hash_table_unref(table->entries);
    g_ptr_array_unref(table->changes);
    g_free(table);
}

static Entry *find(const ProcessTable *table, pid_t pid) {
    return g_hash_table_lookup(table->entries, GINT_TO_POINTER(pid));
}

static Entry *replace(ProcessTable *table, pid_t pid, CodeMap *map, const char *name) {
    Entry *entry = g_new(Entry, 1);
    *entry = (Entry){
        .name = g_strdup(name),
        .map = map ? map : code_map_create(),
        .expiry = table->tracks_everything ? clock_now() + TIME_KEPT_WHILE_IDLE : UINT64_MAX,
    };
    g_hash_table_insert(table->entries, GINT_TO_POINTER(pid), entry);
    return entry;
}

static Process *process_of(Entry *entry, pid_t pid) {
    if (!entry->process) {
        entry->process = process_create(pid, entry->name);
        entry->process->is_fork = entry->started ? entry->is_fork : entry->process->is_fork;
        entry->process->started = entry->started;
    }
    return entry->process;
}

void process_table_add(ProcessTable *table, pid_t pid, bool waits_for_exec) {
    Entry *entry = replace(table, pid, waits_for_exec ? NULL : code_map_read(pid), NULL);
    entry->process = process_create(pid, NULL);
    entry->announced_map = waits_for_exec ? entry->map->serial : 0;
}

// A descendant may fork between a scan and being followed, so scans go on until one adds nothing.
bool process_table_add_target(ProcessTable *table, const Target *target,
                              bool (*follow)(void *context, pid_t pid, bool waits_for_exec),
                              void *context) {
    bool waits_for_exec = target->kind == TARGET_COMMAND;
    table->ignores_children = target->no_children && !table->tracks_everything;
    for (size_t i = 0; i < target->pid_count; i++) {
        process_table_add(table, target->pids[i], waits_for_exec);
        if (!follow(context, target->pids[i], waits_for_exec))
            return false;
    }
    bool may_have_more = target->kind == TARGET_PROCESSES && !target->no_children;
    for (int scan = 0; may_have_more && scan < MAX_DESCENDANT_SCANS; scan++) {
        g_autoptr(GArray) descendants = process_descendants(target->pids, target->pid_count);
        may_have_more = false;
        for (guint i = 0; i < descendants->len; i++) {
            pid_t pid = g_array_index(descendants, pid_t, i);
            if (find(table, pid))
                continue;
            may_have_more = true;
            process_table_add(table, pid, false);
            if (!follow(context, pid, false))
                return false;
        }
    }
    return true;
}

static int compare_latest_first(const void *a, const void *b) {
    return compare_leading_key(*(void *const *)b, *(void *const *)a);
}

void process_table_fetch(ProcessTable *table) {
    sideband_drain(table->sideband, table->changes);
    table->is_quiet = table->changes->len == 0;
    g_ptr_array_sort(table->changes, compare_latest_first);
}

bool process_table_is_quiet(const ProcessTable *table) {
    return table->is_quiet;
}

static void apply_fork(ProcessTable *table, const ProcessChange *change) {
    const Entry *parent = find(table, change->parent);
    if (!parent || table->ignores_children) {
        g_hash_table_remove(table->entries, GINT_TO_POINTER(change->pid));
        return;
    }
    Entry *child = replace(table, change->pid, code_map_ref(parent->map), parent->name);
    child->is_stale = parent->is_stale;
    child->is_fork = true;
    child->started = change->time;
    if (parent->process) {
        child->process = process_fork(parent->process, change->pid);
        child->process->started = change->time;
    }
}

static void mark_stale(void *pid, void *entry, void *unused) {
    ((Entry *)entry)->is_stale = true;
}

static void apply(ProcessTable *table, const ProcessChange *change) {
    Entry *entry = find(table, change->pid);
    if (change->kind == CHANGE_LOST) {
        g_hash_table_foreach(table->entries, mark_stale, NULL);
    } else if (change->pid <= 0) { // outside our namespace
        return;
    } else if (change->kind == CHANGE_FORK) {
        apply_fork(table, change);
    } else if (change->kind == CHANGE_EXEC && (entry || table->tracks_everything)) {
        replace(table, change->pid, NULL, change->text)->started = change->time;
    } else if (change->kind == CHANGE_EXIT && entry) {
        entry->expiry = change->time + TIME_KEPT_AFTER_EXIT;
        entry->has_lost_main_thread = true;
    } else if (change->kind == CHANGE_MAPPING && entry) {
        g_autoptr(CodeMap) old = entry->map;
        entry->map = code_map_with(old, change->pid, &change->mapping);
    }
}

// The kernel reports the exit of the main thread, and the others may run on for any time.
static gboolean has_expired(void *key, void *value, void *time) {
    const Entry *entry = value;
    pid_t pid = GPOINTER_TO_INT(key);
    if (entry->expiry < *(const uint64_t *)time)
        return !entry->has_lost_main_thread || !procfs_live_thread(pid);
    return entry->is_stale && process_is_gone(pid);
}

void process_table_advance(ProcessTable *table, uint64_t time) {
    while (table->changes->len > 0) {
        const ProcessChange *change = table->changes->pdata[table->changes->len - 1];
        if (change->time > time)
            break;
        apply(table, change);
        g_ptr_array_remove_index(table->changes, table->changes->len - 1);
    }
    if (time >= table->next_sweep) {
        g_hash_table_foreach_remove(table->entries, has_expired, &time);
        table->next_sweep = time + SWEEP_INTERVAL;
    }
}

static bool is_about_to_be_replaced(const ProcessTable *table, pid_t pid) {
    FOR_EACH (const ProcessChange *, change, table->changes) {
        if (change->pid == pid && (change->kind == CHANGE_EXEC || change->kind == CHANGE_FORK))
            return true;
    }
    return false;
}

void process_table_announce(ProcessTable *table, CaptureQueue *queue) {
    if (table->tracks_everything)
        return;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, table->entries);
    void *pid;
    for (Entry *entry; g_hash_table_iter_next(&iterator, &pid, (void **)&entry);) {
        if (entry->announced_map == entry->map->serial ||
            (entry->is_fork && (clock_until(entry->started + TIME_TO_EXEC) > 0 ||
                                process_borrows_memory(GPOINTER_TO_INT(pid)) ||
                                is_about_to_be_replaced(table, GPOINTER_TO_INT(pid)))) ||
            (entry->has_lost_main_thread && !procfs_live_thread(GPOINTER_TO_INT(pid))))
            continue;
        entry->announced_map = entry->map->serial;
        capture_queue_push(queue, capture_create_announcement(
                                      process_of(entry, GPOINTER_TO_INT(pid)), entry->map));
    }
}

// /proc shows the present. If the pid has run another program since, it knows nothing of ours.
static Entry *read_from_proc(ProcessTable *table, pid_t pid) {
    g_autoptr(CodeMap) map = code_map_read(pid);
    g_autoptr(Process) process = process_create(pid, NULL);
    process_table_fetch(table);
    if (is_about_to_be_replaced(table, pid))
        return replace(table, pid, NULL, "?");
    Entry *entry = replace(table, pid, g_steal_pointer(&map), process->name);
    entry->process = g_steal_pointer(&process);
    return entry;
}

Capture *process_table_capture(ProcessTable *table, Snapshot *snapshot) {
    pid_t pid = (pid_t)snapshot->pid;
    process_table_advance(table, snapshot->time);
    Entry *entry = find(table, pid);
    // In the middle of an exec there are no user frames, and the identity is in flux.
    bool is_settled = snapshot->kind != SNAPSHOT_SAMPLE || snapshot->flags & SNAPSHOT_HAS_REGISTERS;
    bool is_other =
        entry && is_settled && entry->has_identity &&
        (entry->start_time != snapshot->start_time || entry->exec_count != snapshot->exec_count);
    if (!entry || is_other || (entry->is_stale && is_settled)) {
        // Whatever watches the process holds on to it, so it stays the same one if it is.
        Process *same = entry && !is_other && entry->process &&
                                (entry->has_identity || !table->tracks_everything)
                            ? process_ref(entry->process)
                            : NULL;
        entry = read_from_proc(table, pid);
        if (same && entry->process && strcmp(same->name, entry->process->name) == 0) {
            process_unref(entry->process);
            entry->process = g_steal_pointer(&same);
        }
        process_unref(same);
    }
    if (is_settled) {
        entry->has_identity = true;
        entry->start_time = snapshot->start_time;
        entry->exec_count = snapshot->exec_count;
    }
    if (entry->expiry > snapshot->time + TIME_KEPT_AFTER_EXIT && table->tracks_everything)
        entry->expiry = snapshot->time + TIME_KEPT_WHILE_IDLE;
    return capture_create(snapshot, process_of(entry, pid), entry->map);
}
