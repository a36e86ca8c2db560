// Haskell code runs with rsp a fixed distance below StgRun's return address. That "level" is
// how we know, with no symbols, that a frame is Haskell and no longer C.
#include "unwind/native.h"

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
static bool is_haskell_level(const Walk *walk, uint64_t rsp) {
    uint64_t returns_to = stack_word(walk, rsp + STG_RUN_FRAME_BYTES);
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
    return site && !cursor->is_return_address && cursor->registers.values[X86_RAX] == 0 &&
           site_follows_clone(site);
}

// Finds the Haskell code that made the outermost call, when the C frames between are lost to us.
static bool skip_to_haskell(const Walk *walk, NativeCursor *cursor) {
    uint64_t rsp = cursor->registers.values[REGISTER_SP];
    for (uint64_t level = rsp; level - rsp < MAX_C_STACK_BYTES; level += WORD) {
        if (snapshot_view_from(walk->view, level).size == 0 &&
            snapshot_view_from(walk->view, level + STG_RUN_FRAME_BYTES).size == 0)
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
    static const UnwindRule rule = {
        .frame = {X86_RBP, .offset = 2 * WORD},
        .count = 2,
        .registers = {{X86_RBP, true, {BASE_FRAME, .offset = -2 * WORD}},
                      {REGISTER_PC, true, {BASE_FRAME, .offset = -WORD}}},
    };
    uint64_t frame = cursor->registers.values[X86_RBP];
    return frame - cursor->registers.values[REGISTER_SP] < MAX_C_STACK_BYTES &&
           code_map_find(walk->map, stack_word(walk, frame + WORD)) &&
           step(walk, cursor, &rule, true);
}

NativeEnd native_unwind(const Walk *walk, NativeCursor *cursor) {
    for (int frames = 0; frames < MAX_NATIVE_FRAMES; frames++) {
        uint64_t rip = cursor->registers.values[REGISTER_PC];
        if (rip == 0)
            return REACHED_START;
        Site *site =
            image_cache_find(walk->images, walk->map, rip - cursor->is_return_address, SITE_NATIVE);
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
        return walk->view->snapshot->flags & SNAPSHOT_C_STACK_CUT ? RAN_OUT : LOST_THE_WAY;
    }
    return RAN_OUT;
}

bool native_leave_haskell(const Walk *walk, NativeCursor *cursor, NativeEnd reached) {
    static const UnwindRule out_of_stg_run = {
        .frame = {REGISTER_SP, .offset = STG_RUN_FRAME_BYTES + WORD},
        .count = 7,
        .registers = {
            {X86_RBX, true, {REGISTER_SP, .offset = STG_RUN_SAVED_REGISTERS}},
            {X86_RBP, true, {REGISTER_SP, .offset = STG_RUN_SAVED_REGISTERS + WORD}},
            {X86_R12, true, {REGISTER_SP, .offset = STG_RUN_SAVED_REGISTERS + 2 * WORD}},
            {X86_R13, true, {REGISTER_SP, .offset = STG_RUN_SAVED_REGISTERS + 3 * WORD}},
            {X86_R14, true, {REGISTER_SP, .offset = STG_RUN_SAVED_REGISTERS + 4 * WORD}},
            {X86_R15, true, {REGISTER_SP, .offset = STG_RUN_SAVED_REGISTERS + 5 * WORD}},
            {REGISTER_PC, true, {BASE_FRAME, .offset = -WORD}},
        }};
    if (reached == REACHED_HASKELL)
        return step(walk, cursor, &out_of_stg_run, true);
    uint64_t rip = cursor->registers.values[REGISTER_PC] - cursor->is_return_address;
    Site *site = image_cache_find(walk->images, walk->map, rip, SITE_NATIVE);
    const UnwindRule *rule = site ? site_unwind_rule(site, cursor->is_return_address) : NULL;
    return rule && step(walk, cursor, rule, true);
}
