#include "arch/x86_64/machine.h"

#include <elf.h>

// GHC assigns the registers in rts/include/stg/MachRegs.h.
static char *name_stg_registers(const char *operands) {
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
    GString *named = g_string_new(operands);
    for (size_t i = 0; i < G_N_ELEMENTS(roles); i++)
        g_string_replace(named, roles[i][0], roles[i][1], 0);
    return g_string_free(named, false);
}

// sub $16384, %rsp; mov %rbx, (%rax). See GHC's rts/StgCRun.c.
static const uint8_t stg_run_pattern[] = {0x48, 0x81, 0xec, 0x00, 0x40,
                                          0x00, 0x00, 0x48, 0x89, 0x18};

const Machine x86_64_machine = {
    .name = "x86-64",
    .elf_machine = EM_X86_64,
    .decode = x86_64_decode,
    .next_reference = x86_64_next_reference,
    .relocation_effect = x86_64_relocation_effect,
    .name_stg_registers = name_stg_registers,
    .stg_run = {{stg_run_pattern, sizeof stg_run_pattern}, .offset = 7, .size = 112},
};
