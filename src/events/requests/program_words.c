#include "events/requests/program_words.h"

#include "binary/references.h"

#include <xxhash.h>

#define MAX_STRING_BYTES 200
#define MAX_WORDS 4000000
#define SCANNED_AT_ONCE MIB
#define ANYWHERE 0 // the seed of a word that needs none before it

GHashTable *program_words_create(void) {
    return g_hash_table_new(NULL, NULL);
}

static uint64_t seed_after(Bytes previous) {
    return XXH3_64bits(previous.data, previous.size);
}

static void *key_of(uint64_t seed, Bytes word) {
    return as_key(XXH3_64bits_withSeed(word.data, word.size, seed));
}

// Every program has numbers among its strings, and in a path they are nearly always ids.
static bool may_be_word(Bytes segment) {
    for (size_t i = 0; i < segment.size; i++) {
        if (g_ascii_isalpha(segment.data[i]) || segment.data[i] >= 0x80)
            return !strchr(":{<#*+", segment.data[0]);
    }
    return false;
}

// The later segments of a pattern count only after the one before them, so that the name in a path
// such as "/home/alice/src" does not become a word.
void program_words_add_string(GHashTable *words, Bytes string) {
    uint64_t seed = ANYWHERE;
    for (size_t from = 0, to; from < string.size && g_hash_table_size(words) < MAX_WORDS;
         from = to + 1) {
        const uint8_t *slash = memchr(string.data + from, '/', string.size - from);
        to = slash ? (size_t)(slash - string.data) : string.size;
        Bytes segment = {string.data + from, to - from};
        if (may_be_word(segment))
            g_hash_table_add(words, key_of(seed, segment));
        if (segment.size > 0)
            seed = seed_after(may_be_word(segment) ? segment : (Bytes){0});
    }
}

bool program_words_have(GHashTable *words, Bytes previous, Bytes segment) {
    return g_hash_table_contains(words, key_of(ANYWHERE, segment)) ||
           g_hash_table_contains(words, key_of(seed_after(previous), segment));
}

// Adds what lies at `from`, if that is a short string with no spaces.
static void add_at(GHashTable *words, Bytes constants, size_t from) {
    size_t to = from;
    while (to < constants.size && to - from < MAX_STRING_BYTES && constants.data[to] > ' ')
        to++;
    Bytes string = {constants.data + from, to - from};
    if (to > from && to < constants.size && !constants.data[to] &&
        g_utf8_validate_len((const char *)string.data, string.size, NULL))
        program_words_add_string(words, string);
}

// A linker keeps one copy of "order" and "reorder", so a string may also begin inside another. Only
// a reference to it shows that.
static void add_referred(GHashTable *words, Section constants, uint64_t address) {
    uint64_t at = address - constants.address;
    if (at > 0 && at < constants.bytes.size && constants.bytes.data[at - 1])
        add_at(words, constants.bytes, at);
}

static void add_those_of_code(GHashTable *words, const Binary *binary, Section constants) {
    Section code = binary_section(binary, ".text");
    g_autoptr(GArray) references = g_array_new(false, false, sizeof(Reference));
    for (uint64_t at = 0; at < code.bytes.size; at += SCANNED_AT_ONCE) {
        uint64_t end = MIN(at + SCANNED_AT_ONCE, code.bytes.size);
        references_scan(binary, (Extent){code.address + at, code.address + end},
                        g_array_set_size(references, 0));
        FOR_EACH_ELEMENT (const Reference, reference, references) {
            if (reference->kind == REFERENCE_ADDRESS)
                add_referred(words, constants, reference->target);
        }
    }
}

// In a file that can be loaded anywhere, the pointers of static closures are in its relocations.
void program_words_add_binary(GHashTable *words, const Binary *binary) {
    Section constants = binary_section(binary, ".rodata");
    for (size_t at = 0; at < constants.bytes.size; at++) {
        if (constants.bytes.data[at] && (at == 0 || !constants.bytes.data[at - 1]))
            add_at(words, constants.bytes, at);
    }
    add_those_of_code(words, binary, constants);
    const char *const with_pointers[] = {".data", ".rela.dyn"};
    for (size_t i = 0; i < G_N_ELEMENTS(with_pointers); i++) {
        Bytes data = binary_section(binary, with_pointers[i]).bytes;
        for (size_t at = 0; at + sizeof(uint64_t) <= data.size; at += sizeof(uint64_t))
            add_referred(words, constants, load_u64(data.data + at));
    }
    binary_release_pages(binary);
}
