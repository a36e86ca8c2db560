#include "heap/copy/loose_words.h"

#include "heap/copy/block_map.h"

// The runtime is linked last, and has under a tenth of this.
#define SEARCHED_VARIABLE_BYTES MIB

static void add_word(const HeapCopy *copy, GArray *words, uint64_t word) {
    uint64_t offset = word - copy->base;
    size_t block = offset / BLOCK_BYTES;
    if (offset < copy->size && offset % WORD == 0 && copy->blocks[block] & BLOCK_USED &&
        block_map_descriptor(copy, block_map_group_start(copy, block))->flags & BF_NONMOVING)
        g_array_append_val(words, word);
}

GArray *loose_words_read(const HeapCopy *copy, const Pause *pause) {
    GArray *words = g_array_new(false, false, WORD);
    g_autoptr(GArray) variables =
        runtime_file_read_variables(&copy->runtime->file, &pause->memory, SEARCHED_VARIABLE_BYTES);
    FOR_EACH_ELEMENT (const uint64_t, word, variables)
        add_word(copy, words, *word);
    FOR_EACH_ELEMENT (const PausedThread, thread, pause->threads) {
        for (size_t i = 0; i < REGISTER_COUNT; i++)
            add_word(copy, words, thread->registers.general.values[i]);
    }
    return words;
}
