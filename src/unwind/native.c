// Haskell code runs with the C stack pointer a fixed distance below StgRun's return address (see
// arch/stg_run.h). We call that value of the stack pointer the Haskell level. When unwinding
// arrives at it, the caller is Haskell and no longer C, and that can be told with no symbols.
#include "unwind/native.h"

#include "arch/stg_run.h"
#include "arch/unwinding.h"

#define MAX_NATIVE_FRAMES 4096
// Arguments and padding that a call from Haskell may have put below the level.
#define MAX_CALL_AREA_BYTES 256

static Site *caller_at(const Walk *walk, uint64_t return_address) {
    return image_cache_find(walk->images, walk->map, return_address - 1, SITE_NATIVE);
}

static uint64_t stack_word(const Walk *walk, uint64_t address) {
    Bytes bytes = snapshot_view_from(walk->view, address);
    return bytes.size >= WORD ? load_u64(bytes.data) : 0;
}

// Looks without making a site, since most words that are tried are not return addresses.
static bool is_haskell_level(const Walk *walk, uint64_t c_sp) {
    uint64_t returns_to = stack_word(walk, c_sp + STG_RUN_RETURN_ADDRESS);
    uint64_t linked;
    const Image *image = image_cache_resolve(walk->images, walk->map, returns_to, &linked);
    const RuntimeCode *runtime = image && image->index ? image->index->runtime : NULL;
    if (!runtime || !extent_holds(runtime->scheduler, linked))
        return false;
    const Site *site = caller_at(walk, returns_to);
    return site && site_calls_stg_run(site);
}

static bool settle_at_level(const Walk *walk, NativeCursor *cursor, uint64_t distance) {
    if (!is_haskell_level(walk, cursor->registers.values[REGISTER_SP] + distance))
        return false;
    cursor->registers.values[REGISTER_SP] += distance;
    return true;
}

static bool settle_near_level(const Walk *walk, NativeCursor *cursor) {
    for (uint64_t distance = 0; distance <= MAX_CALL_AREA_BYTES; distance += WORD) {
        if (settle_at_level(walk, cursor, distance))
            return true;
    }
    return false;
}

static bool is_surely_haskell(const Walk *walk, NativeCursor *cursor, const Site *site) {
    if (site && site->is_described)
        return false;
    uint32_t distance = site && cursor->is_return_address ? site_foreign_call_bytes(site) : 0;
    return settle_at_level(walk, cursor, distance);
}

static bool is_new_thread(const NativeCursor *cursor, const Site *site) {
    return site && !cursor->is_return_address && site_starts_thread(site, &cursor->registers);
}

// Finds the Haskell code that made the outermost call, when the C frames between are lost to us.
static bool skip_to_haskell(const Walk *walk, NativeCursor *cursor) {
    uint64_t c_sp = cursor->registers.values[REGISTER_SP];
    for (uint64_t level = c_sp; level - c_sp < MAX_C_STACK_BYTES; level += WORD) {
        if (snapshot_view_from(walk->view, level).size == 0 &&
            snapshot_view_from(walk->view, level + STG_RUN_RETURN_ADDRESS).size == 0)
            break;
        if (!is_haskell_level(walk, level))
            continue;
        for (uint64_t area = WORD; area <= MAX_CALL_AREA_BYTES; area += WORD) {
            uint64_t return_address = stack_word(walk, level - area - WORD);
            const Site *site = caller_at(walk, return_address);
            if (!site || site_foreign_call_bytes(site) != area)
                continue;
            walk_push_pseudo(walk, PSEUDO_MISSING_FRAMES);
            cursor->registers.values[REGISTER_PC] = return_address;
            cursor->registers.values[REGISTER_SP] = level;
            return true;
        }
    }
    return false;
}

static bool step(const Walk *walk, NativeCursor *cursor, const UnwindRule *rule, bool is_trusted) {
    Memory memory = snapshot_view_memory(walk->view);
    Registers caller = cursor->registers;
    if (!unwind_rule_apply(rule, &memory, &caller))
        return false;
    if (!rule->is_signal_frame &&
        caller.values[REGISTER_SP] <= cursor->registers.values[REGISTER_SP])
        return false;
    if (!is_trusted) {
        const Site *site = caller_at(walk, caller.values[REGISTER_PC]);
        if (!site || !site_follows_call(site))
            return false;
    }
    *cursor = (NativeCursor){caller, !rule->is_signal_frame};
    return true;
}

// The last resort, which serves for the output of most JIT compilers.
static bool follow_frame_pointer(const Walk *walk, NativeCursor *cursor) {
    uint64_t frame = cursor->registers.values[REGISTER_FRAME_POINTER];
    return frame - cursor->registers.values[REGISTER_SP] < MAX_C_STACK_BYTES &&
           code_map_find(walk->map, stack_word(walk, frame + WORD)) &&
           step(walk, cursor, &frame_pointer_rule, true);
}

NativeEnd native_unwind(const Walk *walk, NativeCursor *cursor) {
    for (int frames = 0; frames < MAX_NATIVE_FRAMES; frames++) {
        uint64_t pc = cursor->registers.values[REGISTER_PC];
        if (pc == 0)
            return REACHED_START;
        Site *site =
            image_cache_find(walk->images, walk->map, pc - cursor->is_return_address, SITE_NATIVE);
        if (is_surely_haskell(walk, cursor, site))
            return REACHED_HASKELL;
        if (site && site->is_interpreter)
            return REACHED_INTERPRETER;
        if (is_new_thread(cursor, site)) {
            site_stack_push(walk->stack, site);
            return REACHED_START;
        }
        const UnwindRule *rule = site ? site_unwind_rule(site, cursor->is_return_address) : NULL;
        bool has_caller =
            rule && !rule->is_outermost && step(walk, cursor, rule, site->is_described);
        if (!has_caller && site && !site->is_described && settle_near_level(walk, cursor))
            return REACHED_HASKELL;
        site_stack_push(walk->stack,
                        site ? site : image_cache_pseudo_site(walk->images, PSEUDO_UNKNOWN_CODE));
        if (rule && rule->is_outermost)
            return REACHED_START;
        if (has_caller || (!rule && follow_frame_pointer(walk, cursor)))
            continue;
        if (skip_to_haskell(walk, cursor))
            return REACHED_HASKELL;
        if (walk->view->snapshot->flags & SNAPSHOT_C_STACK_CUT)
            return RAN_OUT;
        return site ? FOUND_NO_CALLER : FOUND_NO_CODE;
    }
    return RAN_OUT;
}

bool native_leave_haskell(const Walk *walk, NativeCursor *cursor, NativeEnd reached) {

    if (reached == REACHED_HASKELL)
        return step(walk, cursor, &stg_run_rule, true);
    uint64_t pc = cursor->registers.values[REGISTER_PC] - cursor->is_return_address;
    Site *site = image_cache_find(walk->images, walk->map, pc, SITE_NATIVE);
    const UnwindRule *rule = site ? site_unwind_rule(site, cursor->is_return_address) : NULL;
    return rule && step(walk, cursor, rule, true);
}
