// Haskell code runs with the C stack pointer a fixed distance below StgRun's return address (see
// arch/abi.h). We call that value of the stack pointer the Haskell level. When unwinding
// arrives at it, the caller is Haskell and no longer C, and that can be told with no symbols.
#include "unwind/native.h"

#define MAX_NATIVE_FRAMES 4096
// Arguments and padding that a call from Haskell may have put below the level.
#define MAX_CALL_AREA_BYTES 256
// Where a called function saves its own return address, how far below the level that is sought.
#define MAX_LINK_DISTANCE 1024

static Abi abi_in(const Walk *walk) {
    return abi_of(walk->view->snapshot->architecture);
}

static Site *caller_at(const Walk *walk, uint64_t return_address) {
    return image_cache_find(walk->images, walk->map, return_address - 1, SITE_NATIVE);
}

static uint64_t stack_word(const Walk *walk, uint64_t address) {
    Bytes bytes = snapshot_view_from(walk->view, address);
    return bytes.size >= WORD ? load_u64(bytes.data) : 0;
}

static uint64_t stg_run_return_address(const Walk *walk, uint64_t level) {
    return without_signature(stack_word(walk, level + abi_in(walk).stg_run_return_address));
}

// Looks without making a site, since most words that are tried are not return addresses.
static bool is_haskell_level(const Walk *walk, uint64_t c_sp) {
    uint64_t returns_to = stg_run_return_address(walk, c_sp);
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

// The return address of the call that Haskell code at `level` has made, or 0. A call that pushes
// its return address does so just below what the Haskell code had put on the stack. With a link
// register, it is somewhere in the frame of the function that was called.
static uint64_t find_foreign_call(const Walk *walk, uint64_t level) {
    bool has_link = abi_in(walk).has_link_register;
    for (uint64_t above = WORD; above <= (has_link ? MAX_LINK_DISTANCE : MAX_CALL_AREA_BYTES);
         above += WORD) {
        uint64_t return_address = without_signature(stack_word(walk, level - above - WORD));
        const Site *site = caller_at(walk, return_address);
        uint32_t area = site ? site_foreign_call_bytes(site) : 0;
        // LLVM's code puts nothing there, so any call from code with no unwinding rules will do.
        if (has_link ? site && !site->is_described && area <= above && site_follows_call(site)
                     : area == above)
            return return_address;
    }
    return 0;
}

// Finds the Haskell code that made the outermost call, when the C frames between are lost to us.
static bool skip_to_haskell(const Walk *walk, NativeCursor *cursor) {
    uint64_t c_sp = cursor->registers.values[REGISTER_SP];
    for (uint64_t level = c_sp; level - c_sp < MAX_C_STACK_BYTES; level += WORD) {
        if (snapshot_view_from(walk->view, level).size == 0 &&
            snapshot_view_from(walk->view, level + abi_in(walk).stg_run_return_address).size == 0)
            break;
        uint64_t return_address =
            is_haskell_level(walk, level) ? find_foreign_call(walk, level) : 0;
        if (!return_address)
            continue;
        walk_push_pseudo(walk, PSEUDO_MISSING_FRAMES);
        cursor->registers.values[REGISTER_PC] = return_address;
        cursor->registers.values[REGISTER_SP] = level;
        return true;
    }
    return false;
}

static bool step(const Walk *walk, NativeCursor *cursor, const UnwindRule *rule, bool is_trusted) {
    Memory memory = snapshot_view_memory(walk->view);
    Registers caller = cursor->registers;
    if (!unwind_rule_apply(rule, &memory, &caller))
        return false;
    caller.values[REGISTER_PC] = without_signature(caller.values[REGISTER_PC]);
    // With a link register, the innermost function may have no frame at all. That register is 0
    // for a thread that was read from /proc, which does not show it.
    bool may_have_no_frame = abi_in(walk).has_link_register && !cursor->is_return_address &&
                             caller.values[REGISTER_PC] != 0;
    if (!rule->is_signal_frame &&
        caller.values[REGISTER_SP] + may_have_no_frame <= cursor->registers.values[REGISTER_SP])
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
    const UnwindRule *rule =
        machine_of(walk->view->snapshot->architecture)->unwinding.frame_pointer_rule;
    uint64_t frame = cursor->registers.values[rule->frame.base];
    return frame - cursor->registers.values[REGISTER_SP] < MAX_C_STACK_BYTES &&
           code_map_find(walk->map, without_signature(stack_word(walk, frame + WORD))) &&
           step(walk, cursor, rule, true);
}

// A rule that is inferred from Haskell code may follow its jumps all the way out of StgRun. That
// happens around a call of C, where the stack pointer is off its level.
static bool returns_from_stg_run(const Walk *walk, const NativeCursor *caller) {
    const Site *site = caller_at(walk, caller->registers.values[REGISTER_PC]);
    return site && site_calls_stg_run(site);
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
        NativeCursor before = *cursor;
        bool has_caller =
            rule && !rule->is_outermost && step(walk, cursor, rule, site->is_described);
        bool has_c_caller =
            has_caller && (site->is_described || !returns_from_stg_run(walk, cursor));
        if (!has_c_caller && site && !site->is_described && settle_near_level(walk, &before)) {
            *cursor = before;
            return REACHED_HASKELL;
        }
        if (walk->c_registers && walk->stack->depth < MAX_REGISTER_FRAMES)
            walk->c_registers[walk->stack->depth] = before.registers;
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

bool native_leave_frameless_function(const Walk *walk, NativeCursor *cursor) {
    unsigned long *registers = cursor->registers.values;
    Site *site =
        abi_in(walk).has_link_register
            ? image_cache_find(walk->images, walk->map, registers[REGISTER_PC], SITE_NATIVE)
            : NULL;
    const RuntimeCode *runtime = site && site->is_described ? site->image->index->runtime : NULL;
    if (!site || !site->is_described || (runtime && extent_holds(runtime->stg_run, site->address)))
        return false;
    site_stack_push(walk->stack, site);
    registers[REGISTER_PC] = without_signature(registers[REGISTER_LINK]);
    cursor->is_return_address = true;
    return true;
}

bool native_leave_haskell(const Walk *walk, NativeCursor *cursor, NativeEnd reached) {
    if (reached == REACHED_HASKELL) {
        const Site *scheduler =
            caller_at(walk, stg_run_return_address(walk, cursor->registers.values[REGISTER_SP]));
        const UnwindRule *rule = scheduler ? site_stg_run_rule(scheduler) : NULL;
        return rule && step(walk, cursor, rule, true);
    }
    uint64_t pc = cursor->registers.values[REGISTER_PC] - cursor->is_return_address;
    Site *site = image_cache_find(walk->images, walk->map, pc, SITE_NATIVE);
    const UnwindRule *rule = site ? site_unwind_rule(site, cursor->is_return_address) : NULL;
    return rule && step(walk, cursor, rule, true);
}
