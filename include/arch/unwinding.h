// What unwinding needs to know of the CPU's instructions and calling convention.
#pragma once

#include "arch/unwind_rule.h"
#include "base/bytes.h"

// A stretch of machine code, and where it was linked.
typedef struct {
    Bytes bytes;
    uint64_t address;
} CodeRange;

// From Haskell code to the scheduler that called StgRun.
extern const UnwindRule stg_run_rule;
// From a function that keeps a frame pointer to its caller.
extern const UnwindRule frame_pointer_rule;

// For C and assembly without call-frame information, such as GMP's and musl's: follows the code
// from `address` to a return, noting what it does to the stack on the way.
bool epilogue_rule(CodeRange code, uint64_t address, UnwindRule *out);

// Whether the instruction before `return_address` may be a call of any kind.
bool code_follows_call(CodeRange code, uint64_t return_address);
// Where the direct call before `return_address` goes, or 0.
uint64_t code_call_target(CodeRange code, uint64_t return_address);
// If `return_address` may be Haskell code after a C call: how many bytes it had put on the C stack
// for that call. Else 0.
uint32_t code_foreign_call_bytes(CodeRange code, uint64_t return_address);
// Whether a thread that was interrupted at `address` has just been created by the system call
// before it.
bool code_starts_thread(CodeRange code, uint64_t address, const Registers *registers);
