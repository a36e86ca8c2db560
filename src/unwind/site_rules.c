#include "unwind/site_rules.h"

#include "code/image.h"
#include "unwind/call_frame_info.h"

#define ENTRY_CODE_BYTES 80
#define NO_SP_OFFSET INT32_MIN

static bool has_code(const Site *site) {
    return site->image && site->image->index;
}

// These three are for a site that has code.
static const Machine *machine_at(const Site *site) {
    return binary_machine(site->image->index->binary);
}

static const Unwinding *unwinding_at(const Site *site) {
    return &machine_at(site)->unwinding;
}

static CodeRange code_around(const Site *site) {
    return binary_code_around(site->image->index->binary, site->address);
}

// The dynamic linker's and musl's entry points do not say that they have no caller.
static bool entry_point_rule(const Site *site, uint64_t reach, UnwindRule *out) {
    GElf_Ehdr header;
    *out = (UnwindRule){.is_outermost = true};
    return gelf_getehdr(binary_elf(site->image->index->binary), &header) && header.e_entry &&
           site->address - header.e_entry < reach;
}

const UnwindRule *site_unwind_rule(Site *site, bool is_return_address) {
    if (site->has_looked_for_rule || !has_code(site))
        return site->rule;
    site->has_looked_for_rule = true;
    UnwindRule rule;
    CodeRange code = code_around(site);
    // The rule for the very first instruction may be that of any function's.
    if (entry_point_rule(site, 1, &rule) ||
        call_frame_rule(machine_at(site), site->image->exception_frames, site->address, &rule) ||
        (call_frame_rule(machine_at(site), image_debug_frames(site->image), site->address, &rule) &&
         rule.frame.base != STG_SP) ||
        entry_point_rule(site, ENTRY_CODE_BYTES, &rule) ||
        unwinding_at(site)->epilogue_rule(&code, site->address + is_return_address, &rule))
        site->rule = g_memdup2(&rule, sizeof rule);
    return site->rule;
}

bool site_sp_offset(Site *site, int32_t *out) {
    if (!site->has_looked_for_rule && has_code(site) &&
        !call_frame_sp_offset(machine_at(site), image_debug_frames(site->image), site->address,
                              &site->sp_offset))
        site->sp_offset = NO_SP_OFFSET;
    site->has_looked_for_rule = true;
    *out = site->sp_offset;
    return has_code(site) && site->sp_offset != NO_SP_OFFSET;
}

bool site_calls_stg_run(const Site *site) {
    if (!site->is_scheduler)
        return false;
    CodeRange code = code_around(site);
    return unwinding_at(site)->call_target(&code, site->address + 1) ==
           site->image->index->runtime->stg_run.start;
}

const UnwindRule *site_stg_run_rule(const Site *site) {
    if (!site->is_scheduler)
        return NULL;
    Image *image = site->image;
    CodeRange code = code_around(site);
    UnwindRule rule;
    if (!image->stg_run_rule &&
        unwinding_at(site)->stg_run_rule(&code, image->index->runtime->stg_run.start, &rule))
        image->stg_run_rule = g_memdup2(&rule, sizeof rule);
    return image->stg_run_rule;
}

uint32_t site_foreign_call_bytes(const Site *site) {
    if (site->is_described || !has_code(site))
        return 0;
    CodeRange code = code_around(site);
    return unwinding_at(site)->foreign_call_bytes(&code, site->address + 1);
}

bool site_follows_call(const Site *site) {
    if (!has_code(site))
        return false;
    CodeRange code = code_around(site);
    return unwinding_at(site)->follows_call(&code, site->address + 1);
}

// Parent and child would need different rules after that system call. glibc gives the parent's, or
// none.
bool site_starts_thread(const Site *site, const Registers *registers) {
    if (!has_code(site))
        return false;
    CodeRange code = code_around(site);
    return unwinding_at(site)->starts_thread(&code, site->address, registers);
}
