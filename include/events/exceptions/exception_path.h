// The way that an exception takes from handler to handler.
#pragma once

#include "unwind/walk.h"

// What a stack says of the exception that is being raised on it.
typedef struct {
    // Fingerprints of the top of the stack: whole, and without a first frame of the runtime's.
    uint64_t whole;
    uint64_t without_first;
    uint64_t below_handler; // and of what remains while the nearest handler runs
    uint64_t from_handler;  // the same with its frame, for an asynchronous exception; or 0
    // If a catch frame is on top: the same without it, and without a frame of the runtime's too.
    uint64_t without_handler[2];
    bool handler_masks; // asynchronous exceptions; those of STM do not
    bool is_uncaught;   // the nearest handler is the one that reports it and ends the thread
    // Nothing lies under that handler. The runtime starts `main` so, but puts a frame that forces
    // the result under the other bound threads: those of forkOS, and calls from C.
    bool is_bare;
} RaisePlace;

RaisePlace raise_place_of(const SiteStack *stack, bool is_asynchronous);
// Whether a raise at `later`, in the same thread, is the handler of `earlier` passing it on.
// `annotates` is for GHC 9.12 and later.
bool raise_is_rethrow(const RaisePlace *earlier, const RaisePlace *later, bool is_masked,
                      bool annotates);
