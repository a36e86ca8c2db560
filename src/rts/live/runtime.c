#include "rts/live/runtime.h"

#include "rts/info_table.h"

#define SMALLEST_GENERATION_BYTES 232
#define LARGEST_GENERATION_BYTES 512
#define MAX_FOLLOWED_POINTERS 50000
#define LOWEST_POINTER (64 * KIB)

RuntimeFile runtime_file_describe(const CodeIndex *index, uint64_t bias) {
    RuntimeFile file = {.layout = rts_layout_of(index->runtime)};
    const GArray *segments = binary_segments(index->binary);
    for (guint i = 0; i < segments->len; i++) {
        const Segment *segment = &g_array_index(segments, Segment, i);
        uint64_t start = (segment->address + segment->bytes.size) & -(uint64_t)WORD;
        uint64_t end = segment->address + segment->memory_size;
        if (segment->writable && end > start &&
            end - start > file.variables.end - file.variables.start)
            file = (RuntimeFile){{start + bias, end + bias}, file.layout, segment->address + bias};
    }
    return file;
}

GArray *runtime_file_read_variables(const RuntimeFile *file, const Memory *memory, uint64_t most) {
    GArray *words = g_array_new(false, false, WORD);
    g_array_set_size(words, (guint)(MIN(file->variables.end - file->variables.start, most) / WORD));
    if (!memory_read(memory, runtime_variable_address(file, words, 0), words->data,
                     (size_t)words->len * WORD))
        g_array_set_size(words, 0);
    return words;
}

uint64_t runtime_variable_address(const RuntimeFile *file, const GArray *words, guint index) {
    return (file->variables.end & -(uint64_t)WORD) - (uint64_t)(words->len - index) * WORD;
}

static bool may_be_pointer(uint64_t word) {
    return word >= LOWEST_POINTER && word % WORD == 0 && word >> USER_ADDRESS_BITS == 0;
}

// Generations lie in an array. Each is numbered and points to the next; the last, to itself.
static bool read_generations(const Memory *memory, uint64_t first, Runtime *runtime) {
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
        if (stride == 0 && closure_type(memory, threads) != TYPE_TSO)
            return false;
        runtime->generations = first;
        runtime->generation_bytes = (uint32_t)stride;
        runtime->generation_count = number + 1;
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
            return runtime_variable_address(file, words, i);
    }
    return 0;
}

uint64_t runtime_static_capability(const RuntimeFile *file, const Memory *variables,
                                   const Memory *code) {
    g_autoptr(GArray) words = runtime_file_read_variables(file, variables, MAX_VARIABLE_BYTES);
    return find_static_capability(code, file, words);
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

static void read_longer_capability_array(const Memory *memory, uint64_t array, Runtime *runtime) {
    uint64_t signature = memory_field(memory, runtime->capabilities[0], WORD);
    for (uint32_t number = 1; number < MAX_CAPABILITIES; number++) {
        uint64_t capability = memory_field(memory, array + (uint64_t)number * WORD, WORD);
        if (!may_be_pointer(capability) || memory_field(memory, capability, WORD) != signature ||
            memory_field(memory, capability + CAPABILITY_NUMBER, 4) != number)
            return;
        runtime->capabilities[number] = capability;
        runtime->capability_count = MAX(runtime->capability_count, number + 1);
    }
}

// Checking a pointer takes several reads of the target, so only the last ones are kept. That loses
// none of the runtime's own: it is linked last, so its variables end .bss.
static void forget_surplus_pointers(GArray *words) {
    size_t pointers = 0;
    for (guint i = words->len; i-- > 0;) {
        uint64_t *word = &g_array_index(words, uint64_t, i);
        if (may_be_pointer(*word) && ++pointers > MAX_FOLLOWED_POINTERS)
            *word = 0;
    }
}

bool runtime_find(const Memory *memory, const RuntimeFile *file, Runtime *out) {
    g_autoptr(GArray) words = runtime_file_read_variables(file, memory, MAX_VARIABLE_BYTES);
    forget_surplus_pointers(words);
    *out = (Runtime){*file, .capability_count = 1,
                     .capabilities = {find_static_capability(memory, file, words)}};
    if (!out->capabilities[0])
        out->capabilities[0] = find_allocated_capability(memory, words);
    for (guint i = 0; out->capabilities[0] && i < words->len; i++) {
        uint64_t word = g_array_index(words, uint64_t, i);
        if (!may_be_pointer(word))
            continue;
        // Releases differ in whether `capabilities` is the array or points to it.
        if (word == out->capabilities[0])
            read_longer_capability_array(memory, runtime_variable_address(file, words, i), out);
        else if (memory_field(memory, word, WORD) == out->capabilities[0])
            read_longer_capability_array(memory, word, out);
        else if (out->generation_count < 2)
            read_generations(memory, word, out);
    }
    return out->generation_count > 0;
}

bool runtime_is_alive(const Runtime *runtime, const Memory *memory) {
    return memory_field(memory, runtime->generations + GENERATION_NEXT, WORD) ==
           runtime->generations + runtime->generation_bytes;
}

uint64_t runtime_generation(const Runtime *runtime, uint32_t number) {
    return runtime->generations + (uint64_t)number * runtime->generation_bytes;
}

uint32_t runtime_collections(const Runtime *runtime, const Memory *memory, uint32_t generation) {
    return (uint32_t)memory_field(
        memory, runtime_generation(runtime, generation) + GENERATION_COLLECTIONS, 4);
}

uint32_t runtime_all_collections(const Runtime *runtime, const Memory *memory) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < runtime->generation_count; i++)
        count += runtime_collections(runtime, memory, i);
    return count;
}

uint64_t runtime_allocation_counter(const Runtime *runtime, uint64_t capability) {
    return capability + runtime->file.layout.capability_allocated;
}

uint64_t runtime_pinned_block_field(const Runtime *runtime, uint64_t capability) {
    return capability + runtime->file.layout.capability_pinned_block;
}

uint64_t runtime_allocated_bytes(const Runtime *runtime, const Memory *memory) {
    uint64_t words = 0;
    for (uint32_t i = 0; i < runtime->capability_count; i++)
        words += memory_field(memory, runtime_allocation_counter(runtime, runtime->capabilities[i]),
                              WORD);
    return words * WORD;
}
