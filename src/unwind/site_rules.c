#include "unwind/site_rules.h"

#include "arch/unwinding.h"
#include "code/image.h"
#include "unwind/call_frame_info.h"

#define ENTRY_CODE_BYTES 80
#define NO_SP_OFFSET INT32_MIN

static CodeRange code_around(const Site *site) {
    const Segment *segment = site->image && site->image->index
                                 ? binary_segment_at(site->image->index->binary, site->address)
                                 : NULL;
    return segment ? (CodeRange){segment->bytes, segment->address} : (CodeRange){0};
}

// The dynamic linker's and musl's entry points do not say that they have no caller.
static bool entry_point_rule(const Site *site, UnwindRule *out) {
    GElf_Ehdr header;
    *out = (UnwindRule){.is_outermost = true};
    return gelf_getehdr(binary_elf(site->image->index->binary), &header) && header.e_entry &&
           site->address - header.e_entry < ENTRY_CODE_BYTES;
}

const UnwindRule *site_unwind_rule(Site *site, bool is_return_address) {
    if (site->has_looked_for_rule || !site->image || !site->image->index)
        return site->rule;
    site->has_looked_for_rule = true;
    UnwindRule rule;
    if (call_frame_rule(site->image->exception_frames, site->address, &rule) ||
        (call_frame_rule(image_debug_frames(site->image), site->address, &rule) &&
         rule.frame.base != STG_SP) ||
        entry_point_rule(site, &rule) ||
        epilogue_rule(code_around(site), site->address + is_return_address, &rule))
        site->rule = g_memdup2(&rule, sizeof rule);
    return site->rule;
}

bool site_sp_offset(Site *site, int32_t *out) {
    if (!site->has_looked_for_rule && site->image && site->image->index &&
        !call_frame_sp_offset(image_debug_frames(site->image), site->address, &site->sp_offset))
        site->sp_offset = NO_SP_OFFSET;
    site->has_looked_for_rule = true;
    *out = site->sp_offset;
    return site->image && site->image->index && site->sp_offset != NO_SP_OFFSET;
}

bool site_calls_stg_run(const Site *site) {
    return site->is_scheduler && code_call_target(code_around(site), site->address + 1) ==
                                     site->image->index->runtime->stg_run.start;
}

uint32_t site_foreign_call_bytes(const Site *site) {
    return site->is_described ? 0 : code_foreign_call_bytes(code_around(site), site->address + 1);
}

bool site_follows_call(const Site *site) {
    return code_follows_call(code_around(site), site->address + 1);
}

// glibc ends its unwinding rules at the system call, since parent and child would need different
// ones.
bool site_starts_thread(const Site *site, const Registers *registers) {
    return !site->is_described && code_starts_thread(code_around(site), site->address, registers);
}
