#include "arch/aarch64/machine.h"

#include "arch/disassembler.h"

#include <elf.h>

// GHC assigns the registers in rts/include/stg/MachRegs.h.
static char *print(const Instruction *instruction, bool is_stg) {
    // Longer spellings come before those that they contain. The first and the last pair keep the
    // digits of a number such as 0x20 from passing for a register.
    static const char *const roles[][2] = {
        {"0x", "0X"},
        {"[x19, #0X358]", "HpLim"},
        {"[x19, #0X388]", "HpAlloc"},
        {"[x19, #-8]", "stg_gc_fun"},
        {"[x19, #-0X10]", "stg_gc_enter_1"},
        {"x19", "BaseReg"},
        {"x20", "Sp"},
        {"x21", "Hp"},
        {"x28", "SpLim"},
        {"x22", "R1"},
        {"x23", "R2"},
        {"x24", "R3"},
        {"x25", "R4"},
        {"x26", "R5"},
        {"x27", "R6"},
        {"w22", "R1w"},
        {"w23", "R2w"},
        {"w24", "R3w"},
        {"w25", "R4w"},
        {"w26", "R5w"},
        {"w27", "R6w"},
        {"0X", "0x"},
    };
    Bytes code = {instruction->code, instruction->size};
    const cs_insn *decoded = disassemble(ARCHITECTURE_AARCH64, code, instruction->address);
    // Capstone 4 knows none of the instructions that came after Armv8.0.
    return decoded ? disassembly_text(decoded, roles, is_stg ? G_N_ELEMENTS(roles) : 0)
                   : g_strdup_printf("%-7s 0x%08x", ".inst", load_u32(instruction->code));
}

static bool read_register_set(uint32_t type, Bytes set, ThreadRegisters *out) {
    if (type == NT_ARM_TLS && set.size >= sizeof(uint64_t))
        out->thread_pointer = load_u64(set.data);
    if (type != NT_PRSTATUS || set.size < (ARM_STATE + 1) * sizeof(uint64_t))
        return type != NT_PRSTATUS;
    *out = (ThreadRegisters){.is_64_bit = true, .architecture = ARCHITECTURE_AARCH64};
    for (size_t number = 0; number <= ARM_PC; number++)
        out->general.values[aarch64_registers[number]] =
            load_u64(set.data + number * sizeof(uint64_t));
    return true;
}

// stp d14, d15, [sp, #-16]!; sub sp, sp, #16384. See GHC's rts/StgCRun.c.
static const uint8_t stg_run_pattern[] = {0xee, 0x3f, 0xbf, 0x6d, 0xff, 0x13, 0x40, 0xd1};

static const RuntimeRule runtime_rules[] = {
#include "runtime_rules.inc"
};

const Machine aarch64_machine = {
    .name = "aarch64",
    .elf_machine = EM_AARCH64,
    .architecture = ARCHITECTURE_AARCH64,
    .dwarf_registers = aarch64_registers,
    .dwarf_register_count = G_N_ELEMENTS(aarch64_registers),
    .stg_arguments = {ARM_OTHER(16), ARM_OTHER(17), ARM_OTHER(18), ARM_OTHER(19), ARM_OTHER(20)},
    .callee_saved = 1 << STG_BASE | 1 << STG_SP | 1 << STG_HP | 1 << STG_R1 | 1 << STG_SP_LIMIT |
                    UINT64_C(0x1f) << ARM_OTHER(16),
    .read_register_set = read_register_set,
    .decode = aarch64_decode,
    .outline = aarch64_outline,
    .read_step = aarch64_read_step,
    .next_reference = aarch64_next_reference,
    .print = print,
    .relocation_effect = aarch64_relocation_effect,
    .join_page_and_offset = aarch64_join_page_and_offset,
    .stg_run_pattern = {stg_run_pattern, sizeof stg_run_pattern},
    .stg_run_size = 176,
    .return_point_alignment = 4,
    .runtime_rules = runtime_rules,
    .runtime_rule_count = G_N_ELEMENTS(runtime_rules),
    .unwinding = {&aarch64_frame_pointer_rule, aarch64_stg_run_rule, aarch64_epilogue_rule,
                  aarch64_follows_call, aarch64_call_before, aarch64_foreign_call_bytes,
                  aarch64_starts_thread},
};
