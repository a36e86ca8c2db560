#include "rts/stg_code.h"

#include "base/text.h"
#include "binary/disassembler.h"
#include "rts/info_table.h"
#include "rts/layout.h"

#define TABLE_BYTES 16

// Whether the bytes from `start` to `end` are a last short block of code.
static bool is_short_block(const Binary *binary, uint64_t start, uint64_t end) {
    for (const cs_insn *instruction; start < end && (instruction = disassemble(binary, start));
         start += instruction->size) {
        if (instruction->id == X86_INS_JMP)
            return true;
    }
    return false;
}

uint64_t stg_code_resume(const CodeIndex *index, uint64_t address) {
    Memory memory = binary_memory(index->binary);
    bool is_profiled = index->runtime && g_str_has_suffix(or_empty(index->runtime->way), "_p");
    uint64_t code =
        address + -address % WORD + TABLE_BYTES + (is_profiled ? PROFILING_HEADER_BYTES : 0);
    if (info_frame_shape(&memory, code).type)
        return code;
    // A function's or a constructor's table has one more word, or with an argument bitmap three.
    for (uint64_t more = 0; more <= 3 * (uint64_t)WORD; more += WORD) {
        if (info_is_entry(index->binary, code + more) &&
            (more == 0 || !type_is_thunk(info_type(&memory, code + more))) &&
            (more <= WORD ||
             !is_short_block(index->binary, address, code + more - TABLE_BYTES - WORD)))
            return 0;
    }
    return functions_covering(index->functions, code - WORD) ? 0 : address;
}

char *stg_code_name_registers(const char *operands) {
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
