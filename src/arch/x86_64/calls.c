// Calls and frames in the System V convention.
#include "arch/x86_64/machine.h"

enum { SLOT = 8, DIRECT_CALL_BYTES = 5, LONGEST_CALL_BYTES = 7, DIRECT_CALL = 0xe8 };
enum { CLONE_CALL = 56, CLONE3_CALL = 435 };

#define SAVED_BY_STG_RUN(number, slot)                                                             \
    {                                                                                              \
        number, true, {                                                                            \
            X86_RSP, .offset = STG_RUN_SAVED_REGISTERS + (slot)*SLOT                               \
        }                                                                                          \
    }

bool x86_64_stg_run_rule(const CodeRange *code, uint64_t stg_run, UnwindRule *out) {
    *out = (UnwindRule){
        .frame = {X86_RSP, .offset = X86_64_STG_RUN_RETURN_ADDRESS + SLOT},
        .count = 7,
        .registers = {SAVED_BY_STG_RUN(X86_RBX, 0),
                      SAVED_BY_STG_RUN(X86_RBP, 1),
                      SAVED_BY_STG_RUN(X86_R12, 2),
                      SAVED_BY_STG_RUN(X86_R13, 3),
                      SAVED_BY_STG_RUN(X86_R14, 4),
                      SAVED_BY_STG_RUN(X86_R15, 5),
                      {X86_RIP, true, {BASE_FRAME, .offset = -SLOT}}},
    };
    return true;
}

const UnwindRule x86_64_frame_pointer_rule = {
    .frame = {X86_RBP, .offset = 2 * SLOT},
    .count = 2,
    .registers = {{X86_RBP, true, {BASE_FRAME, .offset = -2 * SLOT}},
                  {X86_RIP, true, {BASE_FRAME, .offset = -SLOT}}},
};

static const uint8_t *bytes_at(const CodeRange *code, uint64_t address, size_t size) {
    Bytes bytes = code_from(code, address);
    return bytes.size >= size ? bytes.data : NULL;
}

bool x86_64_follows_call(const CodeRange *code, uint64_t return_address) {
    const uint8_t *before = bytes_at(code, return_address - LONGEST_CALL_BYTES, LONGEST_CALL_BYTES);
    if (!before)
        return false;
    for (size_t at = 0; at + 2 <= LONGEST_CALL_BYTES; at++) {
        bool is_indirect_call = before[at] == 0xff && (before[at + 1] & 0x38) == 0x10;
        if (is_indirect_call)
            return true;
    }
    return before[LONGEST_CALL_BYTES - DIRECT_CALL_BYTES] == DIRECT_CALL;
}

uint64_t x86_64_call_before(const CodeRange *code, uint64_t return_address) {
    const uint8_t *call = bytes_at(code, return_address - DIRECT_CALL_BYTES, DIRECT_CALL_BYTES);
    return call && call[0] == DIRECT_CALL ? x86_64_call_target(return_address, load_u32(call + 1))
                                          : 0;
}

// Haskell code runs with rsp off the alignment that C wants. So GHC lowers it before every C call,
// and follows the call with "add $N, %rsp".
uint32_t x86_64_foreign_call_bytes(const CodeRange *code, uint64_t return_address) {
    const uint8_t *add = bytes_at(code, return_address, 7);
    if (add && memcmp(add, "\x48\x83\xc4", 3) == 0)
        return add[3];
    return add && memcmp(add, "\x48\x81\xc4", 3) == 0 ? load_u32(add + 3) : 0;
}

// "mov $N, %eax; syscall", which returns 0 in the new thread. A fork gives no new stack.
bool x86_64_starts_thread(const CodeRange *code, uint64_t address, const Registers *registers) {
    const uint8_t *before = registers->values[X86_RAX] == 0 ? bytes_at(code, address - 7, 7) : NULL;
    return before && before[0] == 0xb8 && memcmp(before + 5, "\x0f\x05", 2) == 0 &&
           ((load_u32(before + 1) == CLONE_CALL && registers->values[X86_RSI] != 0) ||
            load_u32(before + 1) == CLONE3_CALL);
}
