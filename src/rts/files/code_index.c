#include "rts/files/code_index.h"

#include "rts/info_table.h"

#define LONGEST_PROCEDURE (4 * MIB)

CodeIndex *code_index_create(Binary *binary) {
    CodeIndex *index = g_new(CodeIndex, 1);
    index->binary = binary;
    index->functions = functions_read(binary);
    index->runtime = runtime_code_find(binary, index->functions);
    return index;
}

void code_index_destroy(CodeIndex *index) {
    if (!index)
        return;
    runtime_code_destroy(index->runtime);
    g_array_unref(index->functions);
    binary_destroy(index->binary);
    g_free(index);
}

bool code_index_in_runtime(const CodeIndex *index, uint64_t address, bool is_stg) {
    const RuntimeCode *runtime = index->runtime;
    if (!runtime || is_stg)
        return runtime && extent_holds(runtime->cmm_code, address);
    return extent_holds(runtime->c_code, address) ||
           functions_covering(runtime->hot_functions, address) ||
           functions_covering(runtime->collectors, address);
}

uint64_t code_index_procedure(const CodeIndex *index, uint64_t address, bool is_stg) {
    size_t below = count_at_or_below(index->functions, address);
    Extent function = below > 0 ? g_array_index(index->functions, Extent, below - 1) : (Extent){0};
    if (extent_holds(function, address))
        return function.start;
    const Segment *segment = binary_segment_at(index->binary, address);
    if (!is_stg || !segment)
        return address;

    // The runtime's return frames are procedures of their own.
    bool in_runtime = code_index_in_runtime(index, address, true);
    Memory memory = binary_memory(index->binary);
    uint64_t floor = MAX(MAX(function.end, segment->address), WORD);
    uint64_t step = binary_machine(index->binary)->return_point_alignment;
    for (uint64_t code = address - address % step; code >= floor; code -= step) {
        if (info_is_entry(index->binary, code) ||
            (in_runtime && info_frame_shape(&memory, code).type))
            return code;
        if (address - code > LONGEST_PROCEDURE)
            return address;
    }
    return MIN(floor, address);
}

bool code_index_is_profiled(const CodeIndex *index) {
    return index->runtime && index->runtime->way && g_str_has_suffix(index->runtime->way, "_p");
}

char *code_index_ghc_version(const CodeIndex *index) {
    if (index->runtime && index->runtime->version)
        return g_strdup(index->runtime->version);
    Cursor comments = cursor_over(binary_section(index->binary, ".comment").bytes);
    while (comments.remaining > 0) {
        const char *comment = cursor_string(&comments);
        if (g_str_has_prefix(comment, "GHC "))
            return g_strndup(comment + 4, strspn(comment + 4, "0123456789."));
    }
    g_autoptr(GPtrArray) libraries = binary_needed(index->binary);
    FOR_EACH (const char *, library, libraries) {
        const char *suffix = g_str_has_prefix(library, "libHS") ? g_strrstr(library, "-ghc") : NULL;
        size_t length = suffix ? strspn(suffix + 4, "0123456789.") : 0;
        if (length > 1)
            return g_strndup(suffix + 4, length - 1);
    }
    return NULL;
}
