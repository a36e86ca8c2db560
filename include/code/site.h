// What a file's tables say about one code address, worked out once.
#pragma once

#include "arch/unwind_rule.h"
#include "rts/info_table.h"

typedef struct Image Image;

typedef enum {
    SITE_NATIVE,   // a C function; a return address counts as the byte before it
    SITE_STG,      // code that runs on the Haskell stack
    SITE_INFERRED, // the code of a closure that waits to be called, and so stands for a caller
    SITE_KIND_COUNT,
} SiteKind;

// Sets of the pointers that some code holds. See flow.h.
typedef struct {
    uint64_t called;   // it may end by calling one of these
    uint64_t passed;   // or by calling an unknown function with these as arguments
    uint64_t returned; // or by returning one of these, or a new closure that calls or passes it
    uint64_t
        may_return; // 1 unless every way out of it is a call of an unknown function, or an error
} Flow;

typedef struct {
    Flow flow;
    enum { FLOW_UNREAD, FLOW_BEING_READ, FLOW_TENTATIVE, FLOW_FINAL } progress;
} SiteFlow;

// Registers are given by their places in Registers. See scan_registers.h.
typedef struct {
    uint64_t objects;   // a bit for each that may point to the object which is being scanned
    uint64_t copied_at; // the address from which `argument` holds the first argument
    uint8_t argument;
    bool follows_field; // it is `evacuate`, whose argument is the address of a pointer
    bool is_read;
} ScanRegisters;

typedef struct {
    Image *image;            // NULL for a pseudo frame
    const char *pseudo_name; // of a frame that stands for no code, such as "[GC]"
    uint32_t number;         // counts from 0 in each image, and among the pseudo frames
    uint64_t address;        // as linked
    uint64_t procedure;
    SiteKind kind;
    bool in_runtime;
    bool has_looked_for_rule; // `sp_offset` or `rule`, which are read when first needed

    // SITE_STG
    FrameShape shape;
    EntryShape closure;
    int32_t sp_offset;
    bool ends_thread;    // the code of the last frame, which takes the stack apart
    bool may_name_thunk; // the frame's one word may be a thunk's code
    bool awaits_unknown; // see site_awaits_unknown_call
    SiteFlow flows[2];   // the second is of running code

    // SITE_NATIVE
    bool is_described; // by .eh_frame, so certainly not Haskell code
    bool is_collector;
    bool is_concurrent_collector;
    bool is_scheduler;
    bool is_interpreter;
    UnwindRule *rule;
    ScanRegisters scan; // of a function's first address
} Site;
