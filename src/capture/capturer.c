#include "capture/capturer.h"

#include "capture/hints.h"

struct Capturer {
    const Memory *memory;
    CaptureOptions widest; // as it was made, and has room for
    CaptureOptions options;
    CaptureState state;
};

static Capturer *owner_of(CaptureState *state) {
    return (Capturer *)((char *)state - offsetof(Capturer, state));
}

static bool capture_read(CaptureState *state, uint64_t address, void *out, size_t size) {
    if (address >= CAPTURE_PAGE_BYTES && memory_read(owner_of(state)->memory, address, out, size))
        return true;
    memset(out, 0, size);
    return false;
}

static void capture_loop(__u64 count, long (*step)(__u64, CaptureLoop *), CaptureLoop *loop) {
    for (__u64 i = 0; i < count && step(i, loop) == LOOP_GO_ON; i++)
        continue;
}

static Architecture capture_architecture(CaptureState *state) {
    return state->snapshot.architecture;
}

static size_t capture_max_stack(CaptureState *state) {
    return owner_of(state)->options.max_stack;
}

static bool capture_infers_callers(CaptureState *state) {
    return !owner_of(state)->options.no_inferred;
}

// A process that is read from user space is stopped, or is read seldom.
static bool share_below(CaptureState *state, uint64_t chunk) {
    return false;
}

#include "capture.h"

Capturer *capturer_create(CaptureOptions options) {
    Capturer *capturer = g_malloc0(sizeof *capturer + CAPTURE_DATA_BYTES(options.max_stack));
    capturer->options = capturer->widest = options;
    return capturer;
}

void capturer_restrict(Capturer *capturer, CaptureOptions options) {
    capturer->options = (CaptureOptions){MIN(options.max_stack, capturer->widest.max_stack),
                                         options.no_inferred || capturer->widest.no_inferred};
}

void capturer_destroy(Capturer *capturer) {
    g_free(capturer);
}

static CaptureState *begin(Capturer *capturer, const Memory *memory) {
    capturer->memory = memory;
    capturer->state.snapshot = (Snapshot){0};
    capture_begin(&capturer->state);
    return &capturer->state;
}

static Snapshot *finish(CaptureState *state) {
    capture_closures(state);
    state->snapshot.size = (uint32_t)(sizeof(Snapshot) + state->used);
    return g_memdup2(&state->snapshot, state->snapshot.size);
}

Snapshot *capturer_take_os_thread(Capturer *capturer, const Memory *memory, StoppedThread *thread) {
    CaptureState *state = begin(capturer, memory);
    memcpy(state->snapshot.registers, &thread->registers.general, sizeof(Registers));
    state->snapshot.architecture = (uint16_t)thread->registers.architecture;
    state->snapshot.pid = (uint32_t)thread->pid;
    state->snapshot.tid = (uint32_t)thread->tid;
    state->thread_pointer = thread->registers.thread_pointer;
    state->main_stack_top = thread->main_stack_top;
    state->known = thread->known;
    if (thread->registers.is_64_bit)
        capture_os_thread(state);
    else
        state->snapshot.flags = SNAPSHOT_HAS_REGISTERS | SNAPSHOT_C_STACK_CUT;
    capture_held_up(state, thread->facts);
    thread->known = state->known;
    return finish(state);
}

Snapshot *capturer_take_haskell_thread(Capturer *capturer, const Memory *memory, uint64_t tso,
                                       uint64_t capability) {
    CaptureState *state = begin(capturer, memory);
    capture_haskell_thread(state, tso, capability, false);
    return finish(state);
}
