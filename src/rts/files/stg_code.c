#include "rts/files/stg_code.h"

#include "base/text.h"
#include "binary/instructions.h"
#include "rts/info_table.h"
#include "rts/layout.h"

// Whether the bytes from `start` to `end` are a last short block of code.
static bool is_short_block(const Binary *binary, uint64_t start, uint64_t end) {
    for (Instruction instruction; start < end && instruction_at(binary, start, &instruction);
         start += instruction.size) {
        if (instruction.kind == INSTRUCTION_JUMP)
            return true;
    }
    return false;
}

uint64_t stg_code_resume(const CodeIndex *index, uint64_t address) {
    Memory memory = binary_memory(index->binary);
    bool is_profiled = code_index_is_profiled(index);
    uint64_t table_bytes = INFO_TABLE_BYTES + (is_profiled ? PROFILING_HEADER_BYTES : 0);
    uint64_t point =
        address + -address % binary_machine(index->binary)->return_point_alignment + table_bytes;
    if (info_frame_shape(&memory, point).type)
        return point;
    if (info_srt_word_bytes(index->binary, point + WORD) &&
        info_frame_shape(&memory, point + WORD).type)
        return point + WORD;
    uint64_t code = address + -address % WORD + table_bytes;
    if (info_frame_shape(&memory, code).type)
        return code;
    // A function's or a constructor's table has one more word, or with an argument bitmap three. An
    // SRT may add another.
    for (uint64_t more = 0; more <= 4 * (uint64_t)WORD; more += WORD) {
        uint64_t srt = info_srt_word_bytes(index->binary, code + more);
        if (info_is_entry(index->binary, code + more) &&
            (more <= srt || !type_is_thunk(info_type(&memory, code + more))) &&
            (more <= WORD + srt ||
             !is_short_block(index->binary, address, code + more - INFO_TABLE_BYTES - WORD - srt)))
            return 0;
    }
    return functions_covering(index->functions, code - WORD) ? 0 : address;
}
