// Works out how to unwind a function that has no call-frame information, by running the rest of it
// symbolically. Only the stack and frame pointers are followed. The loads on the way to the `ret`
// say where the caller's registers were saved, and the return address among them. If none loads
// that, it is still in the link register.
#include "arch/aarch64/encoding.h"
#include "arch/aarch64/machine.h"

#define SLOT 8
#define MAX_INSTRUCTIONS 2048
#define LARGEST_FRAME (1 << 24)
#define SAVED_REGISTER_COUNT (ARM_LINK + 1 - ARM_FIRST_CALLEE_SAVED)
#define SIGNAL_RETURN_CALL 139U
// In the kernel's rt_sigframe: a siginfo, the start of a ucontext, and the address of a fault.
#define SIGNAL_FRAME_REGISTERS (128 + 176 + 8)

// One way through the code. Operands are in terms of the registers at the start.
typedef struct {
    uint64_t address;
    Operand sp;
    Operand fp;
    bool has_lost_link; // to a call
    // For each register that a function must preserve, and the link register: where it was last
    // loaded from, and where it was first stored, which the snapshot does not have. The base of
    // both is REGISTER_PC if it was not.
    Operand loaded[SAVED_REGISTER_COUNT];
    Operand stored[SAVED_REGISTER_COUNT];
} Path;

typedef enum { GO_ON, DEAD_END, RETURNED } Outcome;

static Operand moved(Operand from, int64_t amount) {
    from.offset += (int32_t)amount;
    return from;
}

static void move_register(Path *path, unsigned number, Operand place, bool loads) {
    if (number < ARM_FIRST_CALLEE_SAVED || number > ARM_LINK)
        return;
    Operand *stored = &path->stored[number - ARM_FIRST_CALLEE_SAVED];
    if (!loads) {
        *stored = stored->base == REGISTER_PC ? place : *stored;
        return;
    }
    bool is_own_store = stored->base == place.base && stored->offset == place.offset;
    path->loaded[number - ARM_FIRST_CALLEE_SAVED] = is_own_store ? (Operand){REGISTER_PC} : place;
    path->has_lost_link &= number != ARM_LINK;
}

static void access_stack(Path *path, uint32_t word, ArmAccess access) {
    Operand place = moved(path->sp, access.offset);
    if (access.is_whole_register)
        move_register(path, arm_destination(word), place, access.loads);
    if (access.is_whole_register && access.is_pair)
        move_register(path, arm_second_of_pair(word), moved(place, SLOT), access.loads);
    path->sp = moved(path->sp, access.base_change);
}

static Outcome compute(Path *path, uint32_t word) {
    unsigned to = arm_destination(word);
    unsigned from = arm_source(word);
    bool adds_register = (word & 0x3fe00000) == 0x0b200000;
    bool aligns_sp = (word & 0xff800000) == 0x92000000 && to == ARM_SP; // with `and`
    if (aligns_sp)
        return DEAD_END;
    if (arm_sets_flags(word) || !(arm_is_arithmetic(word) || adds_register))
        return GO_ON;
    if (adds_register || (from != ARM_SP && from != ARM_FP))
        return to == ARM_SP ? DEAD_END : GO_ON;
    if (to == ARM_SP || to == ARM_FP)
        *(to == ARM_SP ? &path->sp : &path->fp) =
            moved(from == ARM_SP ? path->sp : path->fp, arm_addend(word));
    return GO_ON;
}

// A stub of the PLT ends "ldr x17, [x16, N]; add x16, x16, N; br x17", perhaps with a hint before
// the jump. The function that it jumps to returns in its place.
static bool ends_stub(const CodeRange *code, uint64_t address) {
    uint32_t add =
        arm_word_before(code, address, arm_is_hint(arm_word_before(code, address, 1)) ? 2 : 1);
    return arm_source(arm_word(code, address)) == ARM_STUB_TARGET && arm_is_arithmetic(add) &&
           arm_source(add) == ARM_STUB_ADDRESS && arm_destination(add) == ARM_STUB_ADDRESS;
}

static Outcome execute(const CodeRange *code, Path *path, GArray *branches) {
    uint64_t address = path->address;
    uint32_t word = arm_word(code, address);
    uint64_t target = arm_branch_target(word, address);
    ArmAccess access;
    path->address += ARM_INSTRUCTION_BYTES;
    if (arm_is_trap(word) || abs(path->sp.offset) > LARGEST_FRAME ||
        abs(path->fp.offset) > LARGEST_FRAME)
        return DEAD_END;
    if (arm_is_call(word)) {
        path->has_lost_link = true;
    } else if (arm_is_return(word) || (arm_is_register_branch(word) && ends_stub(code, address))) {
        return path->has_lost_link ? DEAD_END : RETURNED;
    } else if (arm_is_register_branch(word)) {
        // A jump through a table stays in the function, and so most likely does the code after it.
        g_array_append_val(branches, *path);
        return DEAD_END;
    } else if (arm_is_far_branch(word)) {
        path->address = target;
    } else if (target) {
        g_array_append_val(branches, *path);
        g_array_index(branches, Path, branches->len - 1).address = target;
    } else if (arm_read_access(word, &access)) {
        if (arm_source(word) == ARM_SP)
            access_stack(path, word, access);
    } else {
        return compute(path, word);
    }
    return GO_ON;
}

static void rule_of_path(const Path *path, UnwindRule *out) {
    *out = (UnwindRule){path->sp};
    unwind_rule_add(out, (RegisterRule){REGISTER_PC, false, {REGISTER_LINK}});
    for (unsigned number = ARM_FIRST_CALLEE_SAVED; number <= ARM_LINK; number++) {
        Operand place = path->loaded[number - ARM_FIRST_CALLEE_SAVED];
        if (place.base != REGISTER_PC)
            unwind_rule_add(
                out, (RegisterRule){number == ARM_LINK ? REGISTER_PC : aarch64_registers[number],
                                    true, place});
    }
}

// A signal's handler returns to two instructions of the kernel's, which describes them nowhere. The
// stack then holds all the registers of the code that was interrupted.
static bool signal_rule(const CodeRange *code, uint64_t address, UnwindRule *out) {
    uint64_t done =
        arm_word_before(code, address, 1) == ARM_SVC ? 2 : arm_word(code, address) == ARM_SVC;
    uint64_t start = address - done * ARM_INSTRUCTION_BYTES;
    if (arm_word(code, start) != ARM_CHOOSE_CALL(SIGNAL_RETURN_CALL) ||
        arm_word(code, start + ARM_INSTRUCTION_BYTES) != ARM_SVC)
        return false;
    *out = (UnwindRule){{REGISTER_SP}, .is_signal_frame = true};
    for (int32_t number = 0; number <= ARM_PC; number++)
        unwind_rule_add(
            out, (RegisterRule){aarch64_registers[number],
                                true,
                                {REGISTER_SP, .offset = SIGNAL_FRAME_REGISTERS + number * SLOT}});
    return true;
}

bool aarch64_epilogue_rule(const CodeRange *code, uint64_t address, UnwindRule *out) {
    if (signal_rule(code, address, out))
        return true;
    g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) branches = g_array_new(false, false, sizeof(Path));
    Path path = {address, .sp = {REGISTER_SP}, .fp = {ARM_FRAME_POINTER}};
    for (guint next_branch = 0; g_hash_table_size(visited) < MAX_INSTRUCTIONS;) {
        Outcome outcome = g_hash_table_add(visited, as_key(path.address))
                              ? execute(code, &path, branches)
                              : DEAD_END;
        if (outcome == RETURNED) {
            rule_of_path(&path, out);
            return true;
        }
        if (outcome == DEAD_END && next_branch == branches->len)
            break;
        if (outcome == DEAD_END)
            path = g_array_index(branches, Path, next_branch++);
    }
    return false;
}
