// An OS thread gets a Task when it first enters the threaded runtime, and keeps it in a
// thread-local variable or under a pthread key (rts/Task.h). Either lies at the same distance from
// every thread's descriptor. So once one Task has been found, a single word tells of any thread
// whether it has ever run Haskell code.
#include "rts/live/pause_guide.h"

#include "process/process.h"
#include "process/sleeper.h"
#include "rts/live/gc_roots.h"
#include "rts/live/statistics.h"
#include "rts/live/threads.h"

// Thread-local variables lie below the descriptor on some CPUs, and above it on others.
#define SEARCHED_BYTES_BELOW 2048
#define SEARCHED_BYTES_ABOVE 4096
#define MOST_SEARCHED_THREADS 16

// A Task starts with its thread's descriptor, and its InCall points back to it.
static bool is_task_of(const Memory *memory, uint64_t task, uint64_t descriptor) {
    static const uint64_t places[] = {TASK_INCALL, TASK_INCALL_BEFORE_9_2,
                                      TASK_INCALL_WITH_LONG_MUTEX};
    if (task < BLOCK_BYTES || memory_field(memory, task + TASK_OS_THREAD, WORD) != descriptor)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        uint64_t incall = memory_field(memory, task + places[i], WORD);
        if (memory_field(memory, incall + INCALL_TASK, WORD) == task)
            return true;
    }
    return false;
}

static int64_t find_task_slot(const Memory *memory, pid_t pid) {
    auto_fd directory = procfs_open_main_thread(pid);
    g_autoptr(GArray) threads = procfs_list_threads(directory);
    for (guint i = 0; i < MIN(threads->len, MOST_SEARCHED_THREADS); i++) {
        uint64_t descriptor = thread_pointer_of(g_array_index(threads, ProcEntry, i).id);
        for (int64_t slot = -SEARCHED_BYTES_BELOW; descriptor && slot < SEARCHED_BYTES_ABOVE;
             slot += WORD) {
            if (is_task_of(memory, memory_field(memory, descriptor + (uint64_t)slot, WORD),
                           descriptor))
                return slot;
        }
    }
    return 0;
}

static bool is_bystander(const PauseGuide *base, pid_t thread) {
    const RuntimeGuide *guide = (const RuntimeGuide *)base;
    uint64_t descriptor = guide->task_slot ? thread_pointer_of(thread) : 0;
    uint64_t task;
    return descriptor &&
           memory_word(&guide->memory, descriptor + (uint64_t)guide->task_slot, &task) && task == 0;
}

static bool is_good_moment(const PauseGuide *base, bool has_cue) {
    const RuntimeGuide *guide = (const RuntimeGuide *)base;
    const Runtime *runtime = guide->runtime;
    for (uint32_t i = 0; has_cue && guide->moment == STOP_AT_REST && i < runtime->capability_count;
         i++) {
        if (capability_runs_thread(&guide->memory, runtime->capabilities[i]))
            return false;
    }
    return guide->moment == STOP_AT_ONCE || !gc_is_collecting_any(runtime, &guide->memory);
}

// The runtime's statistics start with its count of collections, which stat_endGC raises when the
// heap is whole again and before any thread runs.
void runtime_guide_init(RuntimeGuide *guide, pid_t pid, const Runtime *runtime, StopMoment moment) {
    *guide = (RuntimeGuide){{is_bystander, is_good_moment}, runtime, process_memory(pid), moment};
    if (moment != STOP_AT_ONCE)
        guide->guide.cue = statistics_find(runtime, &guide->memory);
    // The non-moving collector's marking thread changes the heap's lists before it has a Task.
    if (runtime->file.layout.is_threaded && runtime->spare_list_count == 0)
        guide->task_slot = find_task_slot(&guide->memory, pid);
}
