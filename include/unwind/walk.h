// One snapshot being unwound: what the STG and the native walkers share.
#pragma once

#include "profile/sample.h"
#include "sampler/snapshot_view.h"
#include "unwind/atlas.h"

#define MARKER_GC "[GC]"
#define MARKER_RUNTIME "[runtime]"
#define MARKER_TRUNCATED "[truncated]"
#define MARKER_BROKEN "[broken stack]"
#define MARKER_INTERPRETED "[interpreted]"
#define MARKER_MISSING_FRAMES "[missing C frames]"
#define MARKER_UNKNOWN_CODE "[unknown code]"

typedef struct {
    Site **sites; // innermost first
    size_t depth;
    size_t capacity;
} SiteStack;

typedef struct {
    Atlas *atlas;
    const CodeMap *map;
    const SnapshotView *view;
    Memory heap; // the process as it is now; may have no reader
    SiteStack *stack;
} Walk;

static inline void site_stack_push(SiteStack *stack, Site *site) {
    if (stack->depth == stack->capacity) {
        stack->capacity = MAX(256, 2 * stack->capacity);
        stack->sites = g_renew(Site *, stack->sites, stack->capacity);
    }
    stack->sites[stack->depth++] = site;
}

static inline void walk_push_marker(const Walk *walk, const char *name) {
    site_stack_push(walk->stack, atlas_marker(walk->atlas, name));
}
