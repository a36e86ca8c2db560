#include "unwind/site_rules.h"

#include "code/image.h"
#include "unwind/call_frame_info.h"
#include "unwind/epilogue.h"

#include <sys/syscall.h>

#define LONGEST_CALL 7
#define ENTRY_CODE_BYTES 80
#define NO_SP_OFFSET INT32_MIN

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
        epilogue_rule(site->image->index->binary, site->address + is_return_address, &rule))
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

static const uint8_t *code_near(const Site *site, int64_t from_return_address, size_t size) {
    if (!site->image || !site->image->index)
        return NULL;
    return binary_at(site->image->index->binary, site->address + 1 + (uint64_t)from_return_address,
                     size);
}

bool site_calls_stg_run(const Site *site) {
    const uint8_t *call = site->is_scheduler ? code_near(site, -5, 5) : NULL;
    return call && call[0] == 0xe8 &&
           site->address + 1 + load_displacement(call + 1) ==
               site->image->index->runtime->stg_run.start;
}

// GHC keeps rsp off alignment, so every C call is followed by "add $N, %rsp".
uint32_t site_foreign_call_bytes(const Site *site) {
    const uint8_t *add = site->is_described ? NULL : code_near(site, 0, 7);
    if (add && memcmp(add, "\x48\x83\xc4", 3) == 0)
        return add[3];
    return add && memcmp(add, "\x48\x81\xc4", 3) == 0 ? load_u32(add + 3) : 0;
}

bool site_follows_call(const Site *site) {
    const uint8_t *code = code_near(site, -LONGEST_CALL, LONGEST_CALL);
    if (!code)
        return false;
    for (size_t at = 0; at + 2 <= LONGEST_CALL; at++) {
        bool is_indirect_call = code[at] == 0xff && (code[at + 1] & 0x38) == 0x10;
        if (is_indirect_call)
            return true;
    }
    return code[LONGEST_CALL - 5] == 0xe8;
}

// "mov $N, %eax; syscall". glibc ends its unwind rules there, since parent and child would differ.
bool site_follows_clone(const Site *site) {
    const uint8_t *code = site->is_described ? NULL : code_near(site, -8, 7);
    return code && code[0] == 0xb8 && memcmp(code + 5, "\x0f\x05", 2) == 0 &&
           (load_u32(code + 1) == SYS_clone || load_u32(code + 1) == SYS_clone3);
}
