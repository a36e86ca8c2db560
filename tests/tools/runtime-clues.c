// runtime-clues STRIPPED TWIN: lists the procedures of the runtime in STRIPPED for
// scripts/derive_runtime_rules.py, as lines of tab-separated fields:
//     procedure ADDRESS SIZE TRUE_NAME GIVEN_NAME IS_EXPORTED IS_PART
//     clue TEXT
//     link NEIGHBOUR_ADDRESS RELATION
#include "base/files.h"
#include "rts/files/code_index.h"
#include "rts/files/runtime_graph.h"
#include "rts/files/runtime_names.h"

#include <stdio.h>

static Binary *open_binary(const char *path) {
    auto_fd fd = open_regular_file(OWN_ROOT, path);
    Binary *binary = fd < 0 ? NULL : binary_open(fd);
    if (!binary)
        g_error("cannot read %s", path);
    return binary;
}

// LLVM leaves symbols for return points, such as c1j_info$def, and a linker for its veneers, such
// as e843419@02_6a0. Those are no names.
static const char *name_at(const GArray *symbols, uint64_t address) {
    const Symbol *symbol = symbols_at_or_below(symbols, address);
    return symbol && symbol->address == address && !strpbrk(symbol->name, "$@") ? symbol->name : "";
}

int main(int count, char **arguments) {
    g_autoptr(CodeIndex) index = code_index_create(open_binary(arguments[1]));
    g_autoptr(Binary) twin = open_binary(arguments[2]);
    g_autoptr(GArray) truths = symbols_read(twin);
    g_autoptr(GArray) exported = symbols_read(index->binary);
    g_autoptr(GArray) given = runtime_names_find(index->binary, index->functions, index->runtime);
    g_autoptr(GPtrArray) graph =
        runtime_graph_read(index->binary, index->functions, index->runtime);
    FOR_EACH (const Procedure *, procedure, graph) {
        uint64_t start = procedure->code.start;
        printf("procedure\t%" PRIx64 "\t%" PRIu64 "\t%s\t%s\t%d\t%d\n", start,
               procedure->code.end - start, name_at(truths, start), name_at(given, start),
               *name_at(exported, start) != '\0', !!procedure->whole);
        GHashTableIter iterator;
        g_hash_table_iter_init(&iterator, procedure->clues);
        for (void *clue; g_hash_table_iter_next(&iterator, &clue, NULL);)
            printf("clue\t%s\n", (const char *)clue);
        for (guint i = 0; i < procedure->links->len; i++) {
            const Link *link = &g_array_index(procedure->links, Link, i);
            printf("link\t%" PRIx64 "\t%s\n", link->neighbour->code.start, link->relation);
        }
    }
    return 0;
}
