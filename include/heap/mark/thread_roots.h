// Haskell threads as roots of a walk.
#pragma once

#include "heap/mark/walk.h"

typedef struct {
    HaskellThread thread;
    uint64_t sites[THREAD_SITES];
    char *label;                  // or NULL
    const RunningThread *running; // or NULL
    const uint64_t *unsure;       // of a running thread: the words above its first sure frame
    size_t unsure_count;
} ThreadRoot;

// Of ThreadRoot: the unfinished threads. This must come before anything is followed, since it
// brings their stacks up to date in the copy. Empty if the lists of threads are broken.
GArray *thread_roots_find(HeapWalk *walk);
void thread_root_follow(HeapWalk *walk, const ThreadRoot *root, bool is_deadlocked);
// Follows what a running thread may have in its registers and its topmost frame.
void thread_root_follow_guesses(HeapWalk *walk, const ThreadRoot *root);
