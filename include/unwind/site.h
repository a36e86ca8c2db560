// What the unwinder knows about one code address, worked out once.
#pragma once

#include "profile/frame.h"
#include "rts/info_table.h"
#include "unwind/rule.h"

typedef struct Image Image;

typedef enum {
    SITE_NATIVE, // a C function; a return address counts as the byte before it
    SITE_STG,    // code that runs on the Haskell stack
} SiteKind;

typedef struct {
    Image *image;       // NULL for a marker
    const char *marker; // such as "[GC]"
    uint64_t address;   // as linked
    uint64_t procedure;
    SiteKind kind;
    bool in_runtime;
    bool has_looked_for_rule; // `sp_offset` or `rule`

    // SITE_STG
    FrameShape shape;
    int32_t sp_offset;
    bool ends_thread;    // the code of the last frame, which takes the stack apart
    bool may_name_thunk; // the frame's one word may be a thunk's code

    // SITE_NATIVE
    bool is_described; // by .eh_frame, so certainly not Haskell code
    bool is_collector;
    bool is_concurrent_collector;
    bool is_scheduler;
    bool is_interpreter;
    UnwindRule *rule;

    // For the collector.
    Location *location;
    uint64_t leaf_samples;
} Site;

// NULL if there is no way to find the caller.
const UnwindRule *site_unwind_rule(Site *site, bool is_return_address);
// For SITE_STG: how far above Sp the caller's frame lies, where .debug_frame says.
bool site_sp_offset(Site *site, int32_t *out);
// For the SITE_NATIVE of a return address: whether the call before it is to StgRun.
bool site_calls_stg_run(const Site *site);
// For the same: if it may be Haskell code after a C call, how much it adds to rsp. Else 0.
uint32_t site_foreign_call_bytes(const Site *site);
bool site_follows_call(const Site *site);
// For an interrupted instruction: whether the one before it started a thread.
bool site_follows_clone(const Site *site);
