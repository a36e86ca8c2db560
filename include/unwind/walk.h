// One snapshot being unwound: what the STG and the native walkers share.
#pragma once

#include "capture/snapshot_view.h"
#include "code/image_cache.h"
#include "profile/collector_frames.h"
#include "profile/sample.h"
#include "unwind/site_rules.h"

#define MAX_REGISTER_FRAMES 8

#define PSEUDO_RUNTIME "[runtime]"
#define PSEUDO_TRUNCATED "[truncated]"
#define PSEUDO_BROKEN "[broken stack]"
#define PSEUDO_INTERPRETED "[interpreted]"
#define PSEUDO_MISSING_FRAMES "[missing C frames]"
#define PSEUDO_UNKNOWN_CODE "[unknown code]"

typedef struct {
    Site **sites; // innermost first
    size_t depth;
    size_t capacity;
    // How many of the outermost frames came from the snapshot's saved chunks, if they ended the
    // stack.
    size_t saved_depth;
    bool has_skipped_saved; // they are those of `known_saved_chunks`, and were not pushed
} SiteStack;

// How a walk ended.
typedef struct {
    StackStatus status;
    BrokenReason reason; // if it is STACK_BROKEN
} WalkEnd;

static inline WalkEnd broken_by(BrokenReason reason) {
    return (WalkEnd){STACK_BROKEN, reason};
}

typedef struct {
    ImageCache *images;
    const CodeMap *map;
    const SnapshotView *view;
    Memory heap; // the process as it is now; may have no reader
    SiteStack *stack;
    uint64_t known_saved_chunks; // the serial of those whose frames the caller has already; or 0
    bool ignores_saved_chunks;
    Registers
        *c_registers; // gets those of the first MAX_REGISTER_FRAMES C frames, unless it is NULL
} Walk;

static inline void site_stack_push(SiteStack *stack, Site *site) {
    if (stack->depth == stack->capacity) {
        stack->capacity = MAX(256, 2 * stack->capacity);
        stack->sites = g_renew(Site *, stack->sites, stack->capacity);
    }
    stack->sites[stack->depth++] = site;
}

static inline void walk_push_pseudo(const Walk *walk, const char *name) {
    site_stack_push(walk->stack, image_cache_pseudo_site(walk->images, name));
}

// NULL unless `code` is that of a function, a thunk or a partial application. Other words get no
// site.
static inline Site *walk_closure_site(const Walk *walk, uint64_t code) {
    uint64_t linked;
    const Image *image = image_cache_resolve(walk->images, walk->map, code, &linked);
    return image && image->index && info_entry_shape(image->index->binary, linked).type
               ? image_cache_find(walk->images, walk->map, code, SITE_STG)
               : NULL;
}
