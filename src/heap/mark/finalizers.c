#include "heap/mark/finalizers.h"

#include <unistd.h>

#define MOST_SAMPLED 256
#define MALLOC_ALIGNMENT 16
#define MALLOC_IN_USE 1 // in the size of the chunk that follows
#define MALLOC_MAPPED 2

static Closure field_of(HeapWalk *walk, const Closure *weak, uint32_t offset) {
    return walk_peek(walk, weak->words[closure_position(walk->layout, offset)]);
}

static bool is_present(Closure finalizer) {
    return finalizer.kind && g_strcmp0(finalizer.kind->name, "NO_FINALIZER") != 0;
}

// The key of a Handle's finalizer is its MVar.
uint64_t finalizers_count(HeapWalk *walk, const GArray *weaks) {
    uint64_t count = 0;
    FOR_EACH_ELEMENT (const Closure, weak, weaks) {
        const HeapKind *key = field_of(walk, weak, WEAK_KEY).kind;
        count += key && key->info.type != TYPE_MVAR_CLEAN && key->info.type != TYPE_MVAR_DIRTY &&
                 (is_present(field_of(walk, weak, WEAK_C_FINALIZERS)) ||
                  is_present(field_of(walk, weak, WEAK_FINALIZER)));
    }
    return count;
}

// glibc keeps a chunk's size in the word before it. That is believed only if the chunk is a
// mapping of whole pages, or if the next chunk says that this one is in use.
static uint64_t malloc_size(const Memory *memory, uint64_t address) {
    uint64_t header = address % MALLOC_ALIGNMENT ? 0 : memory_field(memory, address - WORD, WORD);
    uint64_t size = header - header % WORD;
    if (size % MALLOC_ALIGNMENT || size > UINT32_MAX)
        return 0;
    bool is_sound = header & MALLOC_MAPPED
                        ? size % (uint64_t)getpagesize() == 0
                        : memory_field(memory, address - WORD + size, WORD) & MALLOC_IN_USE;
    return is_sound ? size : 0;
}

uint64_t finalizers_malloc_bytes(HeapWalk *walk, const GArray *weaks) {
    guint step = weaks->len / MOST_SAMPLED + 1;
    size_t argument = closure_position(walk->layout, C_FINALIZER_ARGUMENT);
    uint64_t bytes = 0;
    for (guint i = 0; i < weaks->len; i += step) {
        Closure list = field_of(walk, &g_array_index(weaks, Closure, i), WEAK_C_FINALIZERS);
        if (list.words && list.available > argument && is_present(list))
            bytes += step * malloc_size(&walk->copy->target->source->memory, list.words[argument]);
    }
    return bytes;
}
