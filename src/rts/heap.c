#include "rts/heap.h"

#include "rts/info_table.h"

#define MAX_VARIABLE_BYTES (64 * MIB)
#define SMALLEST_GENERATION_BYTES 232
#define LARGEST_GENERATION_BYTES 512
#define MAX_FOLLOWED_POINTERS 50000
#define LOWEST_POINTER (64 * KIB)

RuntimeFile runtime_file_describe(const CodeIndex *index, uint64_t bias) {
    const char *way = or_empty(index->runtime->way);
    RuntimeFile file = {.version = ghc_version_number(index->runtime->version),
                        .header_extra = g_str_has_suffix(way, "_p") ? PROFILING_HEADER_BYTES : 0};
    const GArray *segments = binary_segments(index->binary);
    for (guint i = 0; i < segments->len; i++) {
        const Segment *segment = &g_array_index(segments, Segment, i);
        uint64_t start = (segment->address + segment->bytes.size) & -(uint64_t)WORD;
        uint64_t end = segment->address + segment->memory_size;
        if (segment->writable && end > start &&
            end - start > file.variables.end - file.variables.start)
            file.variables = (Extent){start + bias, end + bias};
    }
    return file;
}

// The runtime is linked last, so in an oversized .bss it is the end that matters.
static uint64_t variables_start(const RuntimeFile *file) {
    uint64_t size = MIN(file->variables.end - file->variables.start, MAX_VARIABLE_BYTES);
    return (file->variables.end - size) & -(uint64_t)WORD;
}

GArray *runtime_file_read_variables(const RuntimeFile *file, const Memory *memory) {
    GArray *words = g_array_new(false, false, WORD);
    g_array_set_size(words, (guint)((file->variables.end - variables_start(file)) / WORD));
    if (!memory_read(memory, variables_start(file), words->data, (size_t)words->len * WORD))
        g_array_set_size(words, 0);
    return words;
}

static bool may_be_pointer(uint64_t word) {
    return word >= LOWEST_POINTER && word % WORD == 0 && word >> 47 == 0;
}

// Generations lie in an array. Each is numbered and points to the next; the last, to itself.
static bool read_generations(const Memory *memory, uint64_t first, Heap *heap) {
    uint64_t stride = memory_field(memory, first + GENERATION_NEXT, WORD) - first;
    if (stride != 0 && (stride < SMALLEST_GENERATION_BYTES || stride > LARGEST_GENERATION_BYTES))
        return false;
    for (uint32_t number = 0; number < MAX_GENERATIONS; number++) {
        uint64_t generation = first + number * stride;
        uint64_t next = memory_field(memory, generation + GENERATION_NEXT, WORD);
        uint64_t threads = memory_field(memory, generation + GENERATION_THREADS, WORD);
        if (memory_field(memory, generation, 4) != number || !may_be_pointer(threads) ||
            (next != generation && next != generation + stride))
            return false;
        if (next != generation)
            continue;
        // One generation alone is too little structure to go by; its thread list must be real.
        if (stride == 0 && info_type(memory, memory_field(memory, threads, WORD)) != TYPE_TSO)
            return false;
        heap->generations = first;
        heap->generation_bytes = (uint32_t)stride;
        heap->generation_count = number + 1;
        return true;
    }
    return false;
}

// Every capability starts with the same three code pointers, the first to a black hole.
static bool looks_like_first_capability(const Memory *memory, const uint64_t *words) {
    return may_be_pointer(words[0]) && words[1] && words[2] &&
           (uint32_t)words[CAPABILITY_NUMBER / WORD] == 0 &&
           may_be_pointer(words[CAPABILITY_NURSERY / WORD]) &&
           info_type(memory, words[0]) == TYPE_BLACKHOLE;
}

static uint64_t find_static_capability(const Memory *memory, const RuntimeFile *file,
                                       const GArray *words) {
    for (guint i = 0; i + CAPABILITY_NUMBER / WORD < words->len; i++) {
        if (looks_like_first_capability(memory, &g_array_index(words, uint64_t, i)))
            return variables_start(file) + (uint64_t)i * WORD;
    }
    return 0;
}

static bool is_first_capability(const Memory *memory, uint64_t address) {
    uint64_t words[CAPABILITY_NUMBER / WORD + 1];
    return may_be_pointer(address) && memory_read(memory, address, words, sizeof words) &&
           looks_like_first_capability(memory, words);
}

// With -N2 or more, none is static. A variable points to it, or to an array that does.
static uint64_t find_allocated_capability(const Memory *memory, const GArray *words) {
    for (guint i = 0; i < words->len; i++) {
        uint64_t word = g_array_index(words, uint64_t, i);
        if (is_first_capability(memory, word))
            return word;
        uint64_t pointee = may_be_pointer(word) ? memory_field(memory, word, WORD) : 0;
        if (is_first_capability(memory, pointee))
            return pointee;
    }
    return 0;
}

static void read_longer_capability_array(const Memory *memory, uint64_t array, Heap *heap) {
    uint64_t signature = memory_field(memory, heap->capabilities[0], WORD);
    for (uint32_t number = 1; number < MAX_CAPABILITIES; number++) {
        uint64_t capability = memory_field(memory, array + (uint64_t)number * WORD, WORD);
        if (!may_be_pointer(capability) || memory_field(memory, capability, WORD) != signature ||
            memory_field(memory, capability + CAPABILITY_NUMBER, 4) != number)
            return;
        heap->capabilities[number] = capability;
        heap->capability_count = MAX(heap->capability_count, number + 1);
    }
}

// Each costs a few reads. The runtime's own come last.
static void forget_surplus_pointers(GArray *words) {
    size_t pointers = 0;
    for (guint i = words->len; i-- > 0;) {
        uint64_t *word = &g_array_index(words, uint64_t, i);
        if (may_be_pointer(*word) && ++pointers > MAX_FOLLOWED_POINTERS)
            *word = 0;
    }
}

bool heap_find(const Memory *memory, const RuntimeFile *file, Heap *out) {
    g_autoptr(GArray) words = runtime_file_read_variables(file, memory);
    forget_surplus_pointers(words);
    *out = (Heap){*file, .capability_count = 1,
                  .capabilities = {find_static_capability(memory, file, words)}};
    if (!out->capabilities[0])
        out->capabilities[0] = find_allocated_capability(memory, words);
    for (guint i = 0; out->capabilities[0] && i < words->len; i++) {
        uint64_t word = g_array_index(words, uint64_t, i);
        if (!may_be_pointer(word))
            continue;
        // Releases differ in whether `capabilities` is the array or points to it.
        if (word == out->capabilities[0])
            read_longer_capability_array(memory, variables_start(file) + (uint64_t)i * WORD, out);
        else if (memory_field(memory, word, WORD) == out->capabilities[0])
            read_longer_capability_array(memory, word, out);
        else if (out->generation_count < 2)
            read_generations(memory, word, out);
    }
    return out->generation_count > 0;
}

bool heap_is_alive(const Heap *heap, const Memory *memory) {
    return memory_field(memory, heap->generations + GENERATION_NEXT, WORD) ==
           heap->generations + heap->generation_bytes;
}

uint64_t heap_generation(const Heap *heap, uint32_t number) {
    return heap->generations + (uint64_t)number * heap->generation_bytes;
}

uint32_t heap_collections(const Heap *heap, const Memory *memory, uint32_t generation) {
    return (uint32_t)memory_field(memory,
                                  heap_generation(heap, generation) + GENERATION_COLLECTIONS, 4);
}

uint32_t heap_all_collections(const Heap *heap, const Memory *memory) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < heap->generation_count; i++)
        count += heap_collections(heap, memory, i);
    return count;
}

uint64_t heap_allocation_counter(const Heap *heap, uint64_t capability) {
    unsigned version = heap->file.version;
    if (version < 90200)
        return capability + CAPABILITY_ALLOCATED_EARLIEST;
    bool is_between =
        version <= 90205 || (version >= 90400 && version <= 90404) || version == 90601;
    return capability +
           (is_between ? CAPABILITY_ALLOCATED_EARLIEST + WORD : CAPABILITY_ALLOCATED_LATEST);
}

uint64_t heap_pinned_block_field(const Heap *heap, uint64_t capability) {
    return heap_allocation_counter(heap, capability) - (heap->file.version < 90200 ? 40 : 48);
}

uint64_t heap_allocated_bytes(const Heap *heap, const Memory *memory) {
    uint64_t words = 0;
    for (uint32_t i = 0; i < heap->capability_count; i++)
        words += memory_field(memory, heap_allocation_counter(heap, heap->capabilities[i]), WORD);
    return words * WORD;
}
