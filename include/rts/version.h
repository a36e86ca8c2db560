// All that depends on GHC's version, or on the way that the runtime was built, as one value.
// What has been the same in every version is in layout.h.
#pragma once

#include "base/base.h"
#include "rts/layout.h"

typedef struct {
    unsigned version; // "9.6.6" is 90606. To be compared only inside `rts`.
    bool is_threaded;
    uint32_t header_extra; // in every heap object: PROFILING_HEADER_BYTES, or 0
    // Info tables have a word for the offset of the SRT, and so a function's bitmap lies a word
    // lower.
    bool has_srt_word;

    uint32_t tso_why_blocked;
    uint32_t tso_shift; // to add to TSO_BLOCK_INFO and the fields after it

    // Offsets in Capability.
    uint32_t capability_allocated;    // total_allocated, in words
    uint32_t capability_pinned_block; // pinned_object_block; the list of full ones follows it

    uint32_t gc_flags_shift; // how much later the second half of GC_FLAGS lies than in GHC 8.10

    // What the compiler and its libraries do.
    bool has_info_table_map;        // -finfo-table-map, and -fexpose-internal-symbols
    bool has_original_thunk_info;   // -forig-thunk-info
    bool module_records_come_early; // see names/modules/module_anchors.c
    bool markers_need_eventlog;     // traceMarkerIO does nothing without +RTS -l
    bool catch_annotates;           // it runs a handler under a catch frame of its own
} RtsLayout;

// For a version such as "9.6.6", and a way such as "rts_thr". A NULL version counts as the latest,
// and a NULL way as the plain one.
RtsLayout rts_layout(const char *version, const char *way);
