// The frames of a sample in the garbage collector. From the root:
//
//   whoever asked for the collection, [GC], its kind, its phase, a holder, an object, C functions
//
// Only [GC] is always there. docs/collector.md says what they mean.
#pragma once

#include "profile/sample.h"

#define FRAME_GC "[GC]"
#define FRAME_MINOR "[minor]"
#define FRAME_MAJOR "[major]"

#define PHASE_COPYING "[copying]"
#define PHASE_REMEMBERED "[remembered set]"
#define PHASE_STACKS "[stacks]"
#define PHASE_STATIC "[static objects]"
#define PHASE_STABLE "[stable pointers]"
#define PHASE_WEAK "[weak pointers]"
#define PHASE_COMPACTING "[compacting]"
#define PHASE_MARKING "[marking]"
#define PHASE_WAITING "[waiting for threads]"
// Views hide this one.
#define PHASE_UNKNOWN "[other phase]"

// Any may be NULL.
typedef struct {
    const Location *root; // [GC] itself
    const Frame *asker;   // the innermost Haskell frame outside the base libraries
    const Frame *kind;
    const Frame *phase;
    const Frame *holder; // the first of two objects
    const Frame *object; // the one that has the cost
} CollectorFrames;

CollectorFrames collector_frames_of(const Sample *sample);
// Whether time in the C function of that name is spent waiting for the collector's other threads.
bool collector_function_waits(const char *name, bool is_innermost);

// For the locations of a sample in the collector.
static inline bool location_is_object(const Location *location) {
    return !location->file && location->frames[0].kind != FRAME_PSEUDO;
}
