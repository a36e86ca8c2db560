// A number within the module would pass to another function whenever one is added. A hash of the
// code changes only with the function itself. Where two functions have the same code, what they
// refer to tells them apart, and failing that their order.
#include "names/modules/binding_tags.h"

#define TAG_COUNT ((size_t)1 << 16)
#define HASHED_STRING_BYTES 1024
#define MAX_ATTEMPTS 64

static uint16_t tag_of(uint64_t hash) {
    return (uint16_t)(hash >> 48);
}

// A sum, so that the order of the nested closures does not count.
uint64_t *binding_hashes(const ProcedureTable *table) {
    uint64_t *hashes = g_new0(uint64_t, table->procedures->len);
    for (uint32_t i = 0; i < table->procedures->len; i++)
        hashes[procedure_at(table, i)->top_level] += procedure_at(table, i)->code_hash;
    return hashes;
}

// A message such as "Pattern match failure at src/Shop.hs:9:3" has the path that GHC was given,
// which may have no directory at all. Returns the start of the file's name, or else 0.
static size_t start_of_source_file(const char *text, size_t length) {
    const char *at = memmem(text, length, ".hs:", strlen(".hs:"));
    while (at && at > text && at[-1] != ' ' && at[-1] != '/')
        at--;
    return at ? (size_t)(at - text) : 0;
}

// A jump table is a constant too, but holds addresses, and so has bytes that text has not. What
// changes with the place and the flags of a build is left out: directories, and unit ids.
uint64_t constant_string_hash(const Binary *binary, uint64_t address) {
    const Segment *segment = binary_segment_at(binary, address);
    // An instruction may start with letters, and with other ones in another link.
    Bytes bytes = segment && !segment->writable && !binary_is_in_text(binary, address)
                      ? binary_from(binary, address)
                      : (Bytes){0};
    size_t length = 0;
    for (; length < MIN(bytes.size, HASHED_STRING_BYTES) && bytes.data[length]; length++) {
        if (!g_ascii_isprint(bytes.data[length]) && !g_ascii_isspace(bytes.data[length]))
            return 0;
    }
    if (length == 0)
        return 0;
    uint64_t hash = 0;
    for (size_t i = start_of_source_file((const char *)bytes.data, length); i < length; i++)
        hash = bytes.data[i] == '/' ? 0 : hash_mix(hash, bytes.data[i]);
    bool may_be_address = length < sizeof(uint32_t) && bytes.size >= sizeof(uint64_t) &&
                          binary_is_code(binary, load_u64(bytes.data));
    bool may_be_unit = memchr(bytes.data, '-', length) && memchr(bytes.data, '.', length) &&
                       !memchr(bytes.data, ' ', length);
    return may_be_address || may_be_unit ? 0 : hash;
}

// Adds to each hash whose tag is shared those of the functions and strings that its code names.
static uint64_t *deepen(const Binary *binary, const ProcedureTable *table, const uint64_t *hashes,
                        const uint8_t *uses) {
    uint64_t *deeper = g_memdup2(hashes, table->procedures->len * sizeof *hashes);
    for (uint32_t i = 0; i < table->procedures->len; i++) {
        const Procedure *procedure = procedure_at(table, i);
        if (uses[tag_of(hashes[procedure->top_level])] < 2)
            continue;
        for (uint32_t j = 0; j < procedure->target_count; j++) {
            uint64_t target = procedure_targets(table, procedure)[j];
            uint32_t callee = procedure_entered_at(table, target);
            uint64_t hash =
                callee == NO_PROCEDURE ? constant_string_hash(binary, target) : hashes[callee];
            deeper[procedure->top_level] += hash ? hash_mix(hash, 0) : 0;
        }
    }
    return deeper;
}

uint16_t *binding_tags(const Binary *binary, const ProcedureTable *table) {
    guint count = table->procedures->len;
    g_autofree uint64_t *hashes = binding_hashes(table);
    g_autofree uint8_t *uses = g_new0(uint8_t, TAG_COUNT);
    for (uint32_t i = 0; i < count; i++) {
        if (procedure_at(table, i)->top_level == i && uses[tag_of(hashes[i])] < 2)
            uses[tag_of(hashes[i])]++;
    }
    g_autofree uint64_t *deeper = deepen(binary, table, hashes, uses);
    g_autoptr(GHashTable) repeats = g_hash_table_new(NULL, NULL);
    uint16_t *tags = g_new0(uint16_t, count);
    for (uint32_t i = 0; i < count; i++) {
        tags[i] = tag_of(hashes[i]);
        if (procedure_at(table, i)->top_level != i || uses[tags[i]] < 2)
            continue;
        size_t repeat = GPOINTER_TO_SIZE(g_hash_table_lookup(repeats, as_key(deeper[i])));
        for (size_t attempt = 0; attempt < MAX_ATTEMPTS && uses[tags[i]]; attempt++)
            tags[i] = tag_of(hash_mix(deeper[i], repeat++));
        g_hash_table_insert(repeats, as_key(deeper[i]), as_key(repeat));
        uses[tags[i]] = MAX(uses[tags[i]], 1);
    }
    return tags;
}
