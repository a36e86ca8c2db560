#include "names/named_code.h"

#include "names/location_names.h"

NamedCode *named_code_create(Binary *binary) {
    CodeIndex *index = code_index_create(binary);
    return g_memdup2(&(NamedCode){index, namer_create(index), code_index_ghc_version(index)},
                     sizeof(NamedCode));
}

void named_code_destroy(NamedCode *code) {
    if (!code)
        return;
    namer_destroy(code->namer);
    code_index_destroy(code->index);
    g_free(code->version);
    g_free(code);
}

void named_code_search(NamedCode *code, const SymbolSources *sources, int root, uid_t owner) {
    static const atomic_bool never;
    const RuntimeCode *runtime = code->index->runtime;
    NameQuery query = {code->index->binary, code->version, runtime ? runtime->way : NULL, root,
                       owner};
    g_auto(FoundNames) found = name_search(&query, sources, &never);
    code->archive_count = found.archive_count;
    code->recovered_symbols = found.recovered ? found.recovered->symbols->len : 0;
    code->guessed_spans = found.recovered ? found.recovered->guesses->len : 0;
    namer_adopt(code->namer, &found);
}

// Not every linker gives its stubs call-frame information.
static bool is_in_plt(const Binary *binary, uint64_t address) {
    if (binary_is_in_text(binary, address))
        return false;
    Section stubs = binary_section(binary, ".plt");
    return address - stubs.address < stubs.bytes.size;
}

Location *named_code_locate(const NamedCode *code, const CodeFile *file, uint64_t address) {
    bool is_stg = code->version && !is_in_plt(code->index->binary, address) &&
                  !functions_covering(code->index->functions, address);
    Location *location = location_create_at(code->index, file, address, is_stg);
    namer_name(code->namer, location);
    return location;
}
