// The aarch64 Machine and its parts. Only `arch` includes this.
#pragma once

#include "arch/aarch64/registers.h"
#include "arch/machine.h"

extern const Machine aarch64_machine;
extern const UnwindRule aarch64_frame_pointer_rule;

// The place of each in Registers, by its number.
#define BY_NUMBER(place, dwarf_number, word) [dwarf_number] = (place),
static const uint8_t aarch64_registers[] = {AARCH64_FOR_EACH_REGISTER(BY_NUMBER)};
#undef BY_NUMBER

bool aarch64_decode(const CodeRange *code, uint64_t address, Instruction *out);
bool aarch64_outline(const CodeRange *code, uint64_t address, AbsoluteRange absolute, Outline *out);
bool aarch64_read_step(const CodeRange *code, uint64_t address, CodeStep *out);
bool aarch64_next_reference(const CodeRange *code, uint64_t *address, uint64_t end, Reference *out);
RelocationEffect aarch64_relocation_effect(uint64_t type);
bool aarch64_join_page_and_offset(const CodeRange *code, uint64_t page_place, uint64_t offset_place,
                                  AddressOperand *out);

bool aarch64_stg_run_rule(const CodeRange *code, uint64_t stg_run, UnwindRule *out);
bool aarch64_epilogue_rule(const CodeRange *code, uint64_t address, UnwindRule *out);
bool aarch64_follows_call(const CodeRange *code, uint64_t return_address);
uint64_t aarch64_call_before(const CodeRange *code, uint64_t return_address);
uint32_t aarch64_foreign_call_bytes(const CodeRange *code, uint64_t return_address);
bool aarch64_starts_thread(const CodeRange *code, uint64_t address, const Registers *registers);
