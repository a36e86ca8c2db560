// The state of one walk through a copy of the heap, shared by the files that make it: walk.c
// follows pointers, live.c says where from, and byte_arrays.c accounts for buffers.
#pragma once

#include "heap/copy/copy.h"
#include "heap/kinds.h"
#include "heap/mark/graph.h"
#include "heap/mark/live_totals.h"

#define STATIC_CACHE_SLOTS 4096

// Words of the copy that have yet to be followed.
typedef struct {
    const uint64_t *next;
    uint32_t count : 31;
    uint32_t are_frames : 1; // otherwise pointers
    uint32_t parent;
} Pending;

typedef struct {
    HeapCopy *copy;
    const RtsLayout *layout;
    uint32_t extra; // words in each header of a profiled build
    bool old_indirections_last;
    Memory memory;
    HeapKinds *kinds;
    HeapGraph *graph;
    LiveTotals *totals;
    PathKind paths;
    uint64_t *allowance;
    const atomic_bool *is_cancelled;

    BigArray pending; // a stack; with PATHS_SHORTEST a queue
    size_t pending_count;
    // No word of a sound heap is read twice, so this bounds the work that an unsound one can cause.
    int64_t words_left;
    uint32_t fields_left; // see HeapNode; of the pointer that is being followed
    bool is_cut_short;
    bool is_guessing;   // the roots may be stale, so bad pointers are no sign of a bad copy
    uint32_t first_new; // edges to earlier nodes are left out, as stronger roots hold those

    // Static closures and threads are not followed when they are met, but become roots.
    GArray *statics_met;
    GHashTable *statics_seen;
    uint64_t static_cache[STATIC_CACHE_SLOTS];
    GHashTable *waiting_threads; // their HaskellThread, by its TSO, until it is met
    GPtrArray *threads_met;
    GHashTable *unfinished_threads; // the TSOs
    uint64_t opened_thread;         // the TSO that is being followed

    GHashTable *slice_use; // bytes, by the offset of a buffer
} HeapWalk;

// A closure of the copy, or a static one.
typedef struct {
    HeapKind *kind; // NULL if there is no closure there
    uint64_t address;
    uint64_t *words;    // NULL unless it is in the heap
    uint64_t available; // words from there to the end of the copy
    bool is_reached;
} Closure;

// Looks through indirections, and changes nothing.
Closure walk_peek(HeapWalk *walk, uint64_t pointer);
// Adds a root, or a frame below one, to the graph. `kind` may be NULL if there were too many.
uint32_t walk_add_node(HeapWalk *walk, HeapKind *kind, uint32_t parent);
// Counts the closure and all that it leads to; with PATHS_SHORTEST, only after walk_advance.
void walk_follow(HeapWalk *walk, uint64_t pointer, uint32_t parent);
// Follows what is pending now. False if nothing was.
bool walk_advance(HeapWalk *walk);
void walk_note_static(HeapWalk *walk, uint64_t address);
void walk_note_bad_pointer(HeapWalk *walk);

typedef struct {
    HeapKind *kind; // its own; or for a function's saved arguments, the function's
    uint32_t type;
    uint64_t words;
    uint64_t payload; // where the words that the bitmap describes begin; those before are pointers
    uint64_t first_pointer;
    Bitmap bitmap;
} StackFrame;

// False unless a frame of at most `available` words starts at `words`.
bool walk_read_frame(HeapWalk *walk, const uint64_t *words, uint64_t available, StackFrame *out);
// The bitmap of the arguments of a function or bytecode object. False if it is neither.
bool walk_argument_bitmap(HeapWalk *walk, const Closure *function, Bitmap *out);

void byte_arrays_note(HeapWalk *walk, uint64_t offset, uint64_t words);
// So many bytes of the array at `offset` are in use.
void byte_arrays_note_slice(HeapWalk *walk, uint64_t offset, uint64_t bytes);
// Copies the block of a pinned array that its alignment has put past its group's first.
bool byte_arrays_fetch(HeapWalk *walk, uint64_t offset);
void byte_arrays_finish(HeapWalk *walk);
