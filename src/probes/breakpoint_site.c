// A Haskell function begins by checking that the stack, and then the heap, have room. If either
// check fails, the runtime makes room and enters the function again, so a breakpoint at the entry
// would count that call twice. A function that calls itself last jumps to just after its stack
// check, so a breakpoint at the entry would miss that call. The first instruction after both checks
// is passed exactly once for each call. So too if there is no check, once any copying of arguments
// is done, which such a jump skips as well.
//
// From there the breakpoint moves on to the first jump or call, since the kernel emulates those
// and must step through most others, at several times the cost. It cannot move past a place to
// which the function jumps, such as the head of an inner loop.
#include "probes/breakpoint_site.h"

#include "binary/instructions.h"
#include "rts/info_table.h"
#include "rts/layout.h"

#define LONGEST_BLOCK 256
// A jump that goes further leaves the procedure.
#define LONGEST_JUMP (64 * KIB)

static bool is_local_jump(const Binary *binary, const Instruction *instruction) {
    return instruction->target && instruction->kind != INSTRUCTION_CALL &&
           instruction->target - instruction->address + LONGEST_JUMP < 2 * LONGEST_JUMP &&
           !info_is_entry(binary, instruction->target);
}

static uint64_t skip_checks(const Binary *binary, uint64_t entry) {
    uint64_t body = entry;
    bool follows_check = false;
    Instruction instruction;
    uint64_t at = entry;
    for (int i = 0; i < LONGEST_BLOCK && instruction_at(binary, at, &instruction); i++) {
        at = instruction_end(&instruction);
        if (instruction.kind == INSTRUCTION_CONDITIONAL_JUMP && follows_check)
            body = at = instruction.jumps_if_room ? instruction.target : at;
        else if (instruction.copies_argument && instruction.address == body)
            body = at;
        else if (instruction.kind == INSTRUCTION_JUMP && is_local_jump(binary, &instruction)) {
            // A jump before anything else leads to the test at the foot of the function's own loop.
            body = instruction.address == body ? instruction.target : body;
            at = instruction.target;
        } else if (instruction_branches(&instruction))
            break;
        // LLVM may put other instructions between a comparison and its jump.
        follows_check =
            instruction.checks_limit || (follows_check && !instruction_branches(&instruction));
    }
    return body;
}

// Of Reference: the jumps of the procedure. The code after a Haskell call cannot be reached by
// following jumps, so this decodes at every byte up to the next procedure. A stray match only
// rules out a cheaper place.
static GArray *find_jumps(const Binary *binary, uint64_t entry, uint64_t longest) {
    GArray *jumps = g_array_new(false, false, sizeof(Reference));
    Instruction instruction;
    for (uint64_t at = entry; at - entry < longest && (at == entry || !info_is_entry(binary, at));
         at++) {
        if (instruction_at(binary, at, &instruction) && instruction.target)
            g_array_append_vals(jumps, &(Reference){instruction.target, at}, 1);
    }
    return jumps;
}

// Whether any jump leads to an address from `first` to `last`.
static bool is_jumped_into(const GArray *jumps, uint64_t first, uint64_t last) {
    for (guint i = 0; i < jumps->len; i++) {
        const Reference *jump = &g_array_index(jumps, Reference, i);
        if (jump->target >= first && jump->target <= last)
            return true;
    }
    return false;
}

// Among the instructions from `start` that follow each other without a branch; or 0.
static uint64_t first_emulated(const Binary *binary, uint64_t start) {
    Instruction instruction;
    uint64_t at = start;
    for (int i = 0; i < LONGEST_BLOCK && instruction_at(binary, at, &instruction); i++) {
        if (instruction.is_emulated)
            return at;
        // A trap between an exclusive load and its store would make the store fail for ever.
        if (instruction_branches(&instruction) || !instruction_falls_through(&instruction) ||
            instruction.is_atomic)
            break;
        at = instruction_end(&instruction);
    }
    return 0;
}

bool breakpoint_site_choose(const CodeIndex *index, uint64_t entry, BreakRule rule,
                            BreakpointSite *out) {
    const Binary *binary = index->binary;
    const Extent *function = functions_covering(index->functions, entry);
    g_autoptr(GArray) jumps =
        find_jumps(binary, entry, function ? function->end - entry : LONGEST_JUMP);
    uint64_t address = rule == BREAK_IN_HASKELL ? skip_checks(binary, entry) : entry;
    // Where the arguments matter, only the mark of an indirect call's target may be passed over.
    uint64_t cheaper = first_emulated(binary, address);
    Instruction site;
    if (cheaper && !is_jumped_into(jumps, address + 1, cheaper) &&
        (rule != BREAK_AT_ENTRY ||
         (instruction_at(binary, address, &site) && site.kind == INSTRUCTION_NOP &&
          instruction_end(&site) == cheaper)))
        address = cheaper;
    const Segment *segment = binary_segment_at(binary, address);
    if (!segment || !segment->executable || !instruction_at(binary, address, &site))
        return false;
    *out = (BreakpointSite){address - segment->address + segment->file_offset, !site.is_emulated};
    return true;
}
