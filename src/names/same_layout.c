// -fexpose-internal-symbols changes no code, so such a build usually has every procedure at the
// original's address. A recording can show that: it has the start of each sampled procedure, which
// any change to the code below it would move, and the tags of private functions, which hash theirs.
#include "names/same_layout.h"

#define FEWEST_PROCEDURES 3
// Where a module was guessed, other functions shared its tags, and may have displaced some.
#define TOLERATED_TAGS_PERCENT 2

// That of a frame which has only a package is not the plain hash.
static bool read_tag(const Frame *frame, uint16_t *out) {
    if (!frame_is_private(frame) || (frame->quality == NAME_GUESSED &&
                                     g_strcmp0(or_empty(frame->module) + 1, frame->package) == 0))
        return false;
    *out = (uint16_t)g_ascii_strtoull(
        strstr(frame->name, PRIVATE_OPENING) + strlen(PRIVATE_OPENING), NULL, 16);
    return true;
}

bool has_same_layout(const NamedCode *code, const GPtrArray *locations) {
    const NameSources *sources = namer_sources(code->namer);
    uint64_t base = binary_base(code->index->binary);
    g_autoptr(GHashTable) procedures = g_hash_table_new(NULL, NULL);
    size_t tags = 0;
    size_t other_tags = 0;
    FOR_EACH (const Location *, location, locations) {
        const Frame *frame = location_innermost(location);
        if (!location->is_stg || frame->kind != FRAME_HASKELL)
            continue;
        // A symbol may start inside a procedure, and the recording then has that.
        uint64_t procedure = code_index_procedure(code->index, base + location->offset, true);
        const Symbol *symbol = symbols_covering(sources->symbols, base + location->offset);
        if (procedure != base + location->procedure &&
            !(symbol && symbol->address == base + location->procedure))
            return false;
        uint16_t tag;
        if (!g_hash_table_add(procedures, as_key(procedure)) || !read_tag(frame, &tag))
            continue;
        Place place = module_map_find(sources->modules, base + location->offset, false);
        tags++;
        other_tags += !place.binding || place.binding->tag != tag;
    }
    return g_hash_table_size(procedures) >= FEWEST_PROCEDURES &&
           100 * other_tags <= TOLERATED_TAGS_PERCENT * tags;
}
