#include "arch/x86_64/machine.h"

#include "arch/disassembler.h"

#include <elf.h>

// GHC assigns the registers in rts/include/stg/MachRegs.h.
static char *print(const Instruction *instruction, bool is_stg) {
    // Longer spellings come before those that they contain.
    static const char *const roles[][2] = {
        {"0x358(%r13)", "HpLim"},
        {"0x388(%r13)", "HpAlloc"},
        {"*-8(%r13)", "stg_gc_fun"},
        {"*-0x10(%r13)", "stg_gc_enter_1"},
        {"%rbp", "Sp"},
        {"%r12", "Hp"},
        {"%r13", "BaseReg"},
        {"%r15", "SpLim"},
        {"%rbx", "R1"},
        {"%ebx", "R1d"},
        {"%bl", "R1b"},
        {"%r14", "R2"},
        {"%rsi", "R3"},
        {"%esi", "R3d"},
        {"%sil", "R3b"},
        {"%rdi", "R4"},
        {"%edi", "R4d"},
        {"%dil", "R4b"},
        {"%r8", "R5"},
        {"%r9", "R6"},
    };
    Bytes code = {instruction->code, instruction->size};
    const cs_insn *decoded = disassemble(ARCHITECTURE_X86_64, code, instruction->address);
    return decoded ? disassembly_text(decoded, roles, is_stg ? G_N_ELEMENTS(roles) : 0)
                   : g_strdup("(bad)");
}

// sub $16384, %rsp; mov %rbx, (%rax). See GHC's rts/StgCRun.c.
static const uint8_t stg_run_pattern[] = {0x48, 0x81, 0xec, 0x00, 0x40,
                                          0x00, 0x00, 0x48, 0x89, 0x18};

#define BY_DWARF_NUMBER(place, dwarf_number, word) [dwarf_number] = (place),
static const uint8_t dwarf_registers[] = {X86_64_FOR_EACH_REGISTER(BY_DWARF_NUMBER)};

static bool read_register_set(uint32_t type, Bytes set, ThreadRegisters *out) {
    uint64_t words[X86_SAVED_WORDS];
    if (type != NT_PRSTATUS || set.size < sizeof words)
        return type != NT_PRSTATUS;
    memcpy(words, set.data, sizeof words);
    *out = (ThreadRegisters){.thread_pointer = words[X86_THREAD_POINTER_WORD],
                             .is_64_bit = words[X86_CODE_SEGMENT_WORD] == USER_64_BIT_CODE_SEGMENT,
                             .architecture = ARCHITECTURE_X86_64};
#define COPY_REGISTER(place, dwarf_number, word) out->general.values[place] = words[word];
    X86_64_FOR_EACH_REGISTER(COPY_REGISTER)
    return true;
}

static const RuntimeRule runtime_rules[] = {
#include "runtime_rules.inc"
};

const Machine x86_64_machine = {
    .name = "x86-64",
    .elf_machine = EM_X86_64,
    .architecture = ARCHITECTURE_X86_64,
    .dwarf_registers = dwarf_registers,
    .dwarf_register_count = G_N_ELEMENTS(dwarf_registers),
    .stg_arguments = {X86_R14, X86_RSI, X86_RDI, X86_R8, X86_R9},
    .callee_saved =
        1 << X86_RBX | 1 << X86_RBP | 1 << X86_R12 | 1 << X86_R13 | 1 << X86_R14 | 1 << X86_R15,
    .read_register_set = read_register_set,
    .decode = x86_64_decode,
    .outline = x86_64_outline,
    .read_step = x86_64_read_step,
    .next_reference = x86_64_next_reference,
    .print = print,
    .relocation_effect = x86_64_relocation_effect,
    .stg_run_pattern = {stg_run_pattern, sizeof stg_run_pattern},
    .stg_run_size = 112,
    .return_point_alignment = 8,
    .always_has_short_srts = true,
    .gets_debug_information = true,
    .has_conditional_tail_calls = true,
    .runtime_rules = runtime_rules,
    .runtime_rule_count = G_N_ELEMENTS(runtime_rules),
    .unwinding = {&x86_64_frame_pointer_rule, x86_64_stg_run_rule, x86_64_epilogue_rule,
                  x86_64_follows_call, x86_64_call_before, x86_64_foreign_call_bytes,
                  x86_64_starts_thread},
};
