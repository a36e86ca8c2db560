// The offsets come from compiling rts/Capability.h and rts/include/rts/storage/TSO.h of each
// release.
#include "rts/version.h"

#include "base/text.h"

static unsigned version_number(const char *version) {
    if (!version)
        return UINT_MAX;
    unsigned number = 0;
    for (int part = 0; part < 3; part++) {
        char *rest;
        number = 100 * number + (unsigned)MIN(g_ascii_strtoull(version, &rest, 10), 99);
        version = rest + (*rest == '.');
    }
    return number;
}

// Two fields were added before the counter, and the second was then put into older series too.
static uint32_t allocation_counter_offset(unsigned version) {
    if (version < 90200)
        return CAPABILITY_ALLOCATED_EARLIEST;
    bool is_between =
        version <= 90205 || (version >= 90400 && version <= 90404) || version == 90601;
    return is_between ? CAPABILITY_ALLOCATED_EARLIEST + WORD : CAPABILITY_ALLOCATED_LATEST;
}

RtsLayout rts_layout(const char *version_text, const char *way) {
    unsigned version = version_number(version_text);
    uint32_t tso_shift = version >= 91000 ? TSO_SHIFT_FROM_9_10 : 0;
    uint32_t allocated = allocation_counter_offset(version);
    return (RtsLayout){
        .version = version,
        .is_threaded = strstr(or_empty(way), "_thr"),
        .header_extra = g_str_has_suffix(or_empty(way), "_p") ? PROFILING_HEADER_BYTES : 0,
        .tso_why_blocked = tso_shift ? TSO_WHY_BLOCKED : TSO_WHY_BLOCKED_BEFORE_9_10,
        .tso_shift = tso_shift,
        .capability_allocated = allocated,
        .capability_pinned_block = allocated - (version < 90200 ? 40 : 48),
        .gc_flags_shift = version >= 90200 ? WORD : 0,
        .has_info_table_map = version >= 90200,
        .has_original_thunk_info = version >= 91000,
        .module_records_come_early = version >= 90400,
        .markers_need_eventlog = version >= 91200 && version_text,
        .catch_annotates = version >= 91200 && version_text,
    };
}
