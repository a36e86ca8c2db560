#include "events/wall/parked_thread.h"

#include "base/clock.h"
#include "base/page_cache.h"
#include "rts/live/thread_stack.h"

#define COPY_ATTEMPTS 3

Snapshot *thread_snapshot(Capturer *capturer, const Memory *memory, const HaskellThread *thread) {
    g_autofree Snapshot *snapshot =
        capturer_take_haskell_thread(capturer, memory, thread->tso, thread->capability);
    return snapshot->thread_count > 0 && snapshot->threads[0].id == thread->id
               ? g_steal_pointer(&snapshot)
               : NULL;
}

static bool is_unchanged(const Memory *cached, const Memory *live, uint64_t address, size_t size) {
    uint8_t earlier[PROFILING_HEADER_BYTES + TSO_LABEL];
    uint8_t now[sizeof earlier];
    return memory_read(cached, address, earlier, size) && memory_read(live, address, now, size) &&
           memcmp(earlier, now, size) == 0;
}

// The thread may wake at any point, so the copy is kept only if its state and its stack pointer are
// afterwards as they were before.
void parked_thread_copy(ParkedThread *parked, Capturer *capturer, const ClosureReader *cached,
                        const Memory *live) {
    const HaskellThread *thread = &parked->thread;
    size_t extra = cached->layout->header_extra;
    g_autofree Snapshot *snapshot = thread_snapshot(capturer, cached->memory, thread);
    parked->waiting_code = thread_waiting_code(cached, thread);
    parked->descriptor = thread_awaited_descriptor(cached, thread) + 1;
    parked->is_overdue = thread_is_overdue(cached, thread, clock_now());
    uint64_t chunk = closure_field(cached, thread->tso, TSO_STACK);
    if (snapshot && is_unchanged(cached->memory, live, thread->tso, extra + TSO_LABEL) &&
        is_unchanged(cached->memory, live, chunk + extra + CHUNK_SP, WORD))
        parked->snapshot = g_steal_pointer(&snapshot);
}

void parked_thread_copy_anew(ParkedThread *parked, Capturer *capturer, const Runtime *runtime,
                             const Memory *live) {
    g_autoptr(PageCache) cache = page_cache_create(*live);
    Memory cached = page_cache_memory(cache);
    for (int attempt = 0; attempt < COPY_ATTEMPTS && !parked->snapshot; attempt++) {
        page_cache_forget(cache);
        if (!thread_refresh(runtime, &cached, &parked->thread) ||
            parked->thread.state == THREAD_RUNNING)
            return;
        parked_thread_copy(parked, capturer, &(ClosureReader){&runtime->file.layout, &cached},
                           live);
    }
}
