#include "view/dump/dump_view.h"

#include "analysis/threads/dump_locks.h"
#include "export/json.h"
#include "view/dump/dump_groups.h"

static json_t *count_or_null(uint64_t count) {
    return count ? json_count(count) : json_null();
}

static json_t *address_json(const WaitQueue *queue) {
    return queue ? json_sprintf("0x%" PRIx64, queue->lock) : json_null();
}

// `waits_for_thread` holds only what the runtime itself records.
static json_t *thread_json(const DumpedThread *thread, const ShownStack *stack) {
    json_t *names = json_array();
    json_t *sources = json_array();
    json_t *inferred = json_array();
    for (size_t i = stack->depth; i-- > 0;) {
        g_autofree char *position = frame_source_position(stack->frames[i].frame);
        json_array_append_new(names, json_text(stack->frames[i].frame->name));
        json_array_append_new(sources, json_text(position));
        json_array_append_new(inferred, json_boolean(stack->frames[i].frame->is_inferred));
    }
    bool is_on_mvar = thread->state == THREAD_MVAR;
    return json_pack(
        "{so so ss so so so so so sb sb so so so}", "id", json_count(thread->id), "label",
        json_text(thread->label), "state", thread_state_name(thread->state), "capability",
        thread->capability == NO_CAPABILITY ? json_null() : json_count(thread->capability),
        "os_thread", count_or_null(thread->os_thread), "waits_for_thread",
        count_or_null(is_on_mvar ? 0 : thread->awaited), "lock", address_json(thread->queue),
        "peer", json_text(thread->peer), "idle_manager", thread->is_idle_manager,
        "doomed_transaction", thread->is_doomed, "stack", names, "sources", sources, "inferred",
        inferred);
}

static json_t *locks_of_dump(const ThreadDump *dump) {
    json_t *list = json_array();
    g_autoptr(GArray) locks = dump_locks(dump);
    for (guint i = 0; i < locks->len; i++) {
        const WaitQueue *queue = g_array_index(locks, DumpedLock, i).queue;
        json_array_append_new(
            list, json_pack("{so ss so so}", "address", address_json(queue), "kind",
                            queue->kind == THREAD_STM ? "tvar" : thread_state_name(queue->kind),
                            "waiters", json_count(queue->length), "holder",
                            count_or_null(queue->holder)));
    }
    return list;
}

static json_t *deadlocks_of_dump(const ThreadDump *dump) {
    json_t *list = json_array();
    g_autoptr(GPtrArray) circles = dump_deadlocks(dump);
    FOR_EACH (const GPtrArray *, circle, circles) {
        json_t *ids = json_array();
        FOR_EACH (const DumpedThread *, thread, circle)
            json_array_append_new(ids, json_count(thread->id));
        json_array_append_new(list, ids);
    }
    return list;
}

void dump_print_json(const ThreadDump *dump, bool raw) {
    json_t *threads = json_array();
    g_auto(ShownStack) stack = {0};
    for (guint i = 0; i < dump->threads->len; i++) {
        const DumpedThread *thread = &g_array_index(dump->threads, DumpedThread, i);
        dump_fold_thread(thread, raw, &stack);
        json_array_append_new(threads, thread_json(thread, &stack));
    }
    json_t *pending = dump->pending.is_waiting
                          ? json_pack("{so so}", "thread", json_count(dump->pending.thread),
                                      "capability", json_count(dump->pending.capability))
                          : json_null();
    const StuckChild *stuck = &dump->stuck_child;
    json_t *full_pipe =
        stuck->pid ? json_pack("{si so}", "pid", stuck->pid, "name", json_text(stuck->name))
                   : json_null();
    json_write(json_pack("{so so so so so so so so so so}", "pid", json_count(dump->process.pid),
                         "name", json_text(dump->process.name), "runtime",
                         json_text(dump->process.runtime), "pause", json_count(dump->pause),
                         "finished_threads", json_count(dump->finished.all), "pending_collection",
                         pending, "full_pipe", full_pipe, "deadlocks", deadlocks_of_dump(dump),
                         "locks", locks_of_dump(dump), "threads", threads),
               stdout, true);
}
