#include "collector/subjects.h"

#include "base/clock.h"

#include <errno.h>
#include <signal.h>

// The search is repeated ever more rarely: programs add capabilities mostly as they start.
#define FIRST_HEAP_SEARCH_INTERVAL (10 * MILLISECOND)
#define LONGEST_HEAP_SEARCH_INTERVAL (15 * SECOND)
#define SEARCH_REST_RATIO 20
#define HASTE_WHILE_UNFOUND 10
#define TIME_KEPT_AFTER_END (2 * SECOND)

static void subject_destroy(void *pointer) {
    Subject *subject = pointer;
    sampled_process_clear(&subject->sampled);
    process_unref(subject->process);
    code_map_unref(subject->map);
    g_free(subject->heap);
    g_free(subject);
}

void subjects_init(Subjects *subjects, Atlas *atlas) {
    *subjects = (Subjects){atlas, g_hash_table_new_full(NULL, NULL, NULL, subject_destroy),
                           g_ptr_array_new()};
}

void subjects_clear(Subjects *subjects) {
    g_clear_pointer(&subjects->by_serial, g_hash_table_unref);
    g_clear_pointer(&subjects->haskell, g_ptr_array_unref);
}

static Subject *add(Subjects *subjects, Process *process) {
    FOR_EACH (Subject *, earlier, subjects->haskell)
        earlier->has_ended |= earlier->process->pid == process->pid;
    Subject *subject = g_new0(Subject, 1);
    subject->process = process_ref(process);
    subject->sampled = (SampledProcess){++subjects->last_id,
                                        (uint32_t)process->pid,
                                        text_new(process->name),
                                        text_new(process->command),
                                        NULL,
                                        text_new(process->container)};
    subject->first_seen = clock_now();
    g_hash_table_insert(subjects->by_serial, as_key(process->serial), subject);
    return subject;
}

Subject *subjects_note(Subjects *subjects, const Capture *capture, bool insists) {
    Subject *subject = g_hash_table_lookup(subjects->by_serial, as_key(capture->process->serial));
    if (!subject)
        subject = add(subjects, capture->process);
    if (subject->map != capture->map) {
        code_map_unref(subject->map);
        subject->map = code_map_ref(capture->map);
    }
    subject->last_seen =
        MAX(subject->last_seen, capture->snapshot->time ? capture->snapshot->time : clock_now());
    if (subject->sampled.runtime || subject->searched_map == capture->map->serial ||
        !(insists || capture->snapshot->capability))
        return subject;
    subject->searched_map = capture->map->serial;
    LoadedRuntime runtime = runtime_lookup(subjects->atlas, capture->map);
    if (runtime.image) {
        subject->sampled.runtime = runtime_identifier(runtime.image);
        subject->runtime_file = runtime.file;
        g_ptr_array_add(subjects->haskell, subject);
    }
    return subject;
}

void subjects_sweep(Subjects *subjects, uint64_t idle_time,
                    void (*forget)(void *context, Subject *subject), void *context) {
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, subjects->by_serial);
    for (Subject *subject; g_hash_table_iter_next(&iterator, NULL, (void **)&subject);) {
        uint64_t idle = clock_now() - subject->last_seen;
        if (idle < TIME_KEPT_AFTER_END)
            continue;
        if (idle > idle_time || subject->has_ended ||
            (kill(subject->process->pid, 0) != 0 && errno == ESRCH)) {
            forget(context, subject);
            g_ptr_array_remove(subjects->haskell, subject);
            g_hash_table_iter_remove(&iterator);
        }
    }
}

Memory subject_memory(const Subject *subject) {
    return process_memory(subject->process->pid);
}

const Heap *subject_heap(Subject *subject) {
    Memory memory = subject_memory(subject);
    subject->has_ended |= subject->heap && !heap_is_alive(subject->heap, &memory);
    if (subject->has_ended)
        return NULL;
    if (clock_until(subject->next_heap_search) == 0) {
        uint64_t started = clock_now();
        g_autofree Heap *found = g_new(Heap, 1);
        if (heap_find(&memory, &subject->runtime_file, found)) {
            g_free(subject->heap);
            subject->heap = g_steal_pointer(&found);
        }
        uint64_t now = clock_now();
        uint64_t age = (now - subject->first_seen) / (subject->heap ? 1 : HASTE_WHILE_UNFOUND);
        uint64_t pause = CLAMP(age, FIRST_HEAP_SEARCH_INTERVAL, LONGEST_HEAP_SEARCH_INTERVAL);
        subject->next_heap_search = now + MAX(pause, SEARCH_REST_RATIO * (now - started));
    }
    return subject->heap;
}
