// The x86-64 Machine and its parts. Only `arch` includes this.
#pragma once

#include "arch/machine.h"
#include "arch/x86_64/registers.h"

extern const Machine x86_64_machine;
extern const UnwindRule x86_64_frame_pointer_rule;

bool x86_64_decode(const CodeRange *code, uint64_t address, Instruction *out);
bool x86_64_outline(const CodeRange *code, uint64_t address, AbsoluteRange absolute, Outline *out);
bool x86_64_read_step(const CodeRange *code, uint64_t address, CodeStep *out);
bool x86_64_next_reference(const CodeRange *code, uint64_t *address, uint64_t end, Reference *out);
RelocationEffect x86_64_relocation_effect(uint64_t type);

bool x86_64_stg_run_rule(const CodeRange *code, uint64_t stg_run, UnwindRule *out);
bool x86_64_epilogue_rule(const CodeRange *code, uint64_t address, UnwindRule *out);
bool x86_64_follows_call(const CodeRange *code, uint64_t return_address);
uint64_t x86_64_call_before(const CodeRange *code, uint64_t return_address);
uint32_t x86_64_foreign_call_bytes(const CodeRange *code, uint64_t return_address);
bool x86_64_starts_thread(const CodeRange *code, uint64_t address, const Registers *registers);
