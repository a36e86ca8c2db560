// A Haskell stack is a list of chunks in the heap (StgStack, in rts/include/rts/storage/TSO.h).
// Every frame starts with a return address, whose info table gives the frame's size
// (stack_frame_sizeW, in ClosureMacros.h). A chunk ends in an underflow frame that points to the
// next, and the last one in a stop frame.
//
// The hard part is the first frame: code writes a frame before it moves Sp, and reuses the top one
// in place, so Sp may point into the middle of a frame, or at one that belongs to the running code.
#include "unwind/stg.h"

#include "capture/saved_chunks.h"

#define MAX_SCAN_WORDS 256
// So many frames do not follow one another by chance.
#define CONVINCING_FRAMES 8
// A frame under construction may hold a stale return address or two; more were real frames.
#define MAX_SKIPPED_RETURNS 3
#define MAX_INTERPRETED_FRAME_WORDS 4096

typedef struct {
    const Walk *walk;
    const SnapshotThread *thread;
    StackChunk top;
    uint64_t *first_frame; // is set to where the latest walk started
    size_t base;           // the depth of the walk's stack before this thread's frames
} ThreadWalk;

uint64_t stg_saved_sp(const Walk *walk, const SnapshotThread *thread) {
    StackChunk top;
    return snapshot_view_chunk(walk->view, thread->chunk, &top) ? top.sp : 0;
}

static Bytes frames_from(const Walk *walk, uint64_t sp, uint64_t end) {
    Bytes frames = snapshot_view_from(walk->view, sp);
    frames.size = sp <= end ? MIN(frames.size, end - sp) : 0;
    return frames;
}

static Site *frame_at(const Walk *walk, Bytes frames, uint64_t offset) {
    if (frames.size < WORD || offset > frames.size - WORD)
        return NULL;
    return image_cache_find_frame(walk->images, walk->map, load_u64(frames.data + offset));
}

// The size is in a heap object, which may have moved since. Failing that, find the next frame.
static uint64_t interpreted_frame_words(const Walk *walk, Bytes frame) {
    uint64_t object = load_u64(frame.data + WORD);
    uint64_t size_field = object + walk->view->snapshot->header_extra + BCO_FRAME_WORDS;
    if (closure_type(&walk->heap, object) == TYPE_BCO) {
        uint64_t words = 2 + memory_field(&walk->heap, size_field, WORD);
        if (words >= 2 && words < MAX_INTERPRETED_FRAME_WORDS &&
            frame_at(walk, frame, words * WORD))
            return words;
    }
    uint64_t words = 2;
    while (words < MAX_INTERPRETED_FRAME_WORDS && words * WORD < frame.size &&
           !frame_at(walk, frame, words * WORD))
        words++;
    return words;
}

Site *stg_thunk_site(const Walk *walk, uint64_t code) {
    Site *site = walk_closure_site(walk, code);
    return site && type_is_thunk(site->closure.type) ? site : NULL;
}

// With -forig-thunk-info, the frame after an update frame holds the code of the thunk.
static Site *original_thunk(const Walk *walk, uint64_t code) {
    const SiteStack *stack = walk->stack;
    return stack->depth > 0 && stack->sites[stack->depth - 1]->shape.type == TYPE_UPDATE_FRAME
               ? stg_thunk_site(walk, code)
               : NULL;
}

// For the few frames whose second word matters. Returns the frame's size.
static uint64_t push_special_frame(const Walk *walk, Site *site, Bytes frame) {
    uint64_t words = site->shape.words;
    if (site->shape.type == TYPE_RET_FUN) {
        words += MIN(load_u64(frame.data + RET_FUN_SIZE), UINT32_MAX);
    } else if (site->shape.type == TYPE_RET_BCO) {
        words = interpreted_frame_words(walk, frame);
        site = image_cache_pseudo_site(walk->images, PSEUDO_INTERPRETED);
    } else if (site->may_name_thunk) {
        Site *thunk = original_thunk(walk, load_u64(frame.data + INDIRECTEE));
        site = thunk ? thunk : site;
    }
    site_stack_push(walk->stack, site);
    return words;
}

typedef enum { CHUNK_STOPS, CHUNK_UNDERFLOWS, CHUNK_RUNS_OUT, CHUNK_IS_BROKEN } ChunkEnd;

// `length` is the distance to the chunk's end; `frames` may be shorter. `reached` is set to where
// the last frame that was tried starts.
static ChunkEnd walk_chunk(const Walk *walk, Bytes frames, uint64_t length, uint64_t *next_chunk,
                           uint64_t *reached) {
    uint64_t offset = 0;
    uint64_t last_address = 0;
    Site *site = NULL;
    while (offset + WORD <= frames.size) {
        uint64_t address = load_u64(frames.data + offset);
        if (address != last_address)
            site = image_cache_find_frame(walk->images, walk->map, address);
        last_address = address;
        *reached = offset;
        if (!site)
            return CHUNK_IS_BROKEN;
        uint32_t type = site->shape.type;
        if (type == TYPE_STOP_FRAME) {
            site_stack_push(walk->stack, site);
            return CHUNK_STOPS;
        }
        if (type != TYPE_RET_FUN && type != TYPE_RET_BCO && type != TYPE_UNDERFLOW_FRAME &&
            !site->may_name_thunk) {
            site_stack_push(walk->stack, site);
            offset += (uint64_t)site->shape.words * WORD;
            continue;
        }
        Bytes frame = {frames.data + offset, frames.size - offset};
        if (frame.size < 2 * (size_t)WORD)
            break;
        offset += push_special_frame(walk, site, frame) * WORD;
        if (type == TYPE_UNDERFLOW_FRAME) {
            *next_chunk = load_u64(frame.data + UNDERFLOW_NEXT_CHUNK);
            return offset == length ? CHUNK_UNDERFLOWS : CHUNK_IS_BROKEN;
        }
    }
    return frames.size < length && offset <= length ? CHUNK_RUNS_OUT : CHUNK_IS_BROKEN;
}

static WalkEnd ran_out(const ThreadWalk *thread_walk) {
    return thread_walk->thread->is_cut && thread_walk->walk->stack->depth > thread_walk->base
               ? (WalkEnd){STACK_TRUNCATED}
               : broken_by(BROKEN_NO_CHUNK);
}

// A collection may have moved chunks since they were saved, so their own links are not followed.
static WalkEnd walk_saved(const ThreadWalk *thread_walk, const SavedChunk *chunk) {
    const Walk *walk = thread_walk->walk;
    size_t depth = walk->stack->depth;
    if (chunk->serial == walk->known_saved_chunks) {
        walk->stack->has_skipped_saved = true;
        return (WalkEnd){STACK_WHOLE};
    }
    ChunkEnd end = CHUNK_UNDERFLOWS;
    for (uint64_t next, reached; chunk && end == CHUNK_UNDERFLOWS; chunk = chunk->next)
        end = walk_chunk(walk, (Bytes){chunk->frames, chunk->size}, chunk->length, &next, &reached);
    if (end == CHUNK_IS_BROKEN)
        return broken_by(BROKEN_BAD_FRAME);
    // Saved chunks that end with no stop frame are those of a stack that was cut.
    if (end != CHUNK_STOPS)
        return (WalkEnd){STACK_TRUNCATED};
    walk->stack->saved_depth = walk->stack->depth - depth;
    return (WalkEnd){STACK_WHOLE};
}

static WalkEnd walk_from(const ThreadWalk *thread_walk, uint64_t sp) {
    const Walk *walk = thread_walk->walk;
    walk->stack->depth = thread_walk->base;
    *thread_walk->first_frame = sp;
    StackChunk chunk = thread_walk->top;
    // Chunks that lead in a circle cannot yield more frames than the snapshot has words.
    while (walk->stack->depth - thread_walk->base <= walk->view->snapshot->size / WORD) {
        uint64_t next = 0;
        uint64_t reached;
        ChunkEnd end =
            walk_chunk(walk, frames_from(walk, sp, chunk.end), chunk.end - sp, &next, &reached);
        if (end == CHUNK_STOPS)
            return (WalkEnd){STACK_WHOLE};
        if (end == CHUNK_IS_BROKEN)
            return broken_by(BROKEN_BAD_FRAME);
        const SavedChunk *saved =
            walk->ignores_saved_chunks ? NULL : snapshot_saved_chunks(walk->view->snapshot);
        if (end == CHUNK_UNDERFLOWS && saved && chunk.address == walk->view->snapshot->shared_below)
            return walk_saved(thread_walk, saved);
        if (end == CHUNK_RUNS_OUT || !snapshot_view_chunk(walk->view, next, &chunk))
            return ran_out(thread_walk);
        sp = chunk.sp;
    }
    return broken_by(BROKEN_CHUNK_CYCLE);
}

static bool is_convincing(const ThreadWalk *thread_walk, WalkEnd end) {
    return end.status != STACK_BROKEN ||
           thread_walk->walk->stack->depth - thread_walk->base >= CONVINCING_FRAMES;
}

static bool holds(StackChunk chunk, uint64_t sp) {
    return sp % WORD == 0 && sp >= chunk.first && sp <= chunk.end;
}

static bool scan_from(const ThreadWalk *thread_walk, uint64_t sp, WalkEnd *end) {
    if (!holds(thread_walk->top, sp))
        return false;
    Bytes frames = frames_from(thread_walk->walk, sp, thread_walk->top.end);
    int skipped_returns = 0;
    for (uint64_t offset = 0; offset < MIN(frames.size, (size_t)MAX_SCAN_WORDS * WORD);
         offset += WORD) {
        if (!frame_at(thread_walk->walk, frames, offset))
            continue;
        *end = walk_from(thread_walk, sp + offset);
        if (is_convincing(thread_walk, *end))
            return true;
        if (++skipped_returns > MAX_SKIPPED_RETURNS)
            break;
    }
    return false;
}

// Some of the runtime's code rewrites many frames at once. To resume a continuation, it lowers Sp
// by the whole size first and then copies the frames in (stg_CONTINUATION_apply). Until it is done,
// a torn stretch lies between Sp and the intact frames, and this walks from the first one beyond
// it.
static bool walk_past_torn_frames(const ThreadWalk *thread_walk, uint64_t sp, WalkEnd *end) {
    const Walk *walk = thread_walk->walk;
    for (; holds(thread_walk->top, sp) && sp < thread_walk->top.end; sp += WORD) {
        uint64_t next;
        uint64_t reached = 0;
        Bytes frames = frames_from(walk, sp, thread_walk->top.end);
        if (frames.size == 0)
            break;
        walk->stack->depth = thread_walk->base;
        if (walk_chunk(walk, frames, thread_walk->top.end - sp, &next, &reached) !=
            CHUNK_IS_BROKEN) {
            *end = walk_from(thread_walk, sp);
            return end->status != STACK_BROKEN;
        }
        sp += reached;
    }
    return false;
}

static bool scan(const ThreadWalk *thread_walk, const Site *leaf, uint64_t sp, WalkEnd *end) {
    bool found = scan_from(thread_walk, sp, end);
    if ((!found || end->status == STACK_BROKEN) && leaf && leaf->in_runtime &&
        thread_walk->thread->is_running) {
        if (!found && scan_from(thread_walk, thread_walk->top.sp, end) &&
            end->status != STACK_BROKEN)
            return true;
        found = walk_past_torn_frames(thread_walk, sp, end) || scan_from(thread_walk, sp, end);
    }
    return found || scan_from(thread_walk, thread_walk->top.sp, end);
}

static bool same_procedure(const Site *a, const Site *b) {
    return a->image && a->image == b->image && a->procedure == b->procedure;
}

// At -O0 a row of .debug_frame may be late. Distrust one that passes over another function's frame.
static bool walk_from_described_frame(const ThreadWalk *thread_walk, Site *leaf, uint64_t sp,
                                      WalkEnd *end) {
    int32_t offset;
    if (!holds(thread_walk->top, sp) || !site_sp_offset(leaf, &offset) || offset < 0 ||
        !holds(thread_walk->top, sp + (uint64_t)offset))
        return false;
    Bytes frames = frames_from(thread_walk->walk, sp, thread_walk->top.end);
    for (uint64_t at = 0; at < (uint64_t)offset;) {
        const Site *passed = frame_at(thread_walk->walk, frames, at);
        if (!passed)
            break;
        if (!passed->in_runtime && !same_procedure(passed, leaf))
            return false;
        at += (uint64_t)passed->shape.words * WORD;
    }
    const Site *first = frame_at(thread_walk->walk, frames, (uint64_t)offset);
    if (!first || same_procedure(first, leaf))
        return false;
    *end = walk_from(thread_walk, sp + (uint64_t)offset);
    return end->status != STACK_BROKEN;
}

static bool drop_own_frame(SiteStack *stack, size_t base, const Site *leaf) {
    if (stack->depth == base || !same_procedure(stack->sites[base], leaf))
        return false;
    stack->depth--;
    memmove(stack->sites + base, stack->sites + base + 1, (stack->depth - base) * sizeof(Site *));
    return true;
}

WalkEnd stg_unwind(const Walk *walk, const SnapshotThread *thread, Site *leaf, uint64_t sp_register,
                   StackTop *top) {
    if (leaf)
        site_stack_push(walk->stack, leaf);
    *top = (StackTop){.index = walk->stack->depth, .first_index = walk->stack->depth};
    ThreadWalk thread_walk = {walk, thread, .first_frame = &top->first_frame, walk->stack->depth};
    if (!snapshot_view_chunk(walk->view, thread->chunk, &thread_walk.top))
        return broken_by(BROKEN_NO_CHUNK);
    top->chunk_end = thread_walk.top.end;
    uint64_t sp = thread->is_running ? sp_register : thread_walk.top.sp;
    // The last frame has been popped.
    if (leaf && sp == thread_walk.top.end && leaf->in_runtime)
        return (WalkEnd){STACK_WHOLE};

    WalkEnd end;
    if (leaf && thread->is_running && walk_from_described_frame(&thread_walk, leaf, sp, &end))
        return end;
    if (!scan(&thread_walk, leaf, sp, &end)) {
        walk->stack->depth = thread_walk.base;
        top->first_frame = 0;
        // The code of the stop frame replaces that frame. The code that returns to the scheduler
        // follows it with no table between, so it counts as the same, but has a stack to walk.
        return leaf && leaf->ends_thread ? (WalkEnd){STACK_WHOLE}
                                         : broken_by(BROKEN_NO_FIRST_FRAME);
    }
    top->first_index -= leaf && drop_own_frame(walk->stack, thread_walk.base, leaf);
    return end;
}
