#include "names/sources/linker_names.h"

#include "binary/instructions.h"
#include "binary/pointers.h"
#include "binary/references.h"
#include "names/sources/symbol_names.h"

#define PLT_ENTRY_BYTES 16

struct LinkerNames {
    const Binary *binary;
    GArray *variants;   // of Symbol
    Pointers *pointers; // read when a stub is first met
    Section stubs[2];
};

// A resolver loads the address of every variant that it can choose.
static void add_variants(const CodeIndex *index, const Symbol *resolver, GArray *variants) {
    g_autoptr(GArray) references = g_array_new(false, false, sizeof(Reference));
    references_scan(index->binary,
                    (Extent){resolver->address, resolver->address + MIN(resolver->size, 4 * KIB)},
                    references);
    for (guint i = 0; i < references->len; i++) {
        Reference reference = g_array_index(references, Reference, i);
        const Extent *function = functions_covering(index->functions, reference.target);
        if (reference.kind != REFERENCE_ADDRESS || !function || function->start != reference.target)
            continue;
        Symbol variant = *resolver;
        variant.address = function->start;
        variant.size = (uint32_t)(function->end - function->start);
        g_array_append_val(variants, variant);
    }
}

LinkerNames *linker_names_create(const CodeIndex *index, const GArray *symbols) {
    LinkerNames *names = g_new(LinkerNames, 1);
    *names = (LinkerNames){
        .binary = index->binary,
        .variants = g_array_new(false, false, sizeof(Symbol)),
        .stubs = {binary_section(index->binary, ".plt"), binary_section(index->binary, ".plt.sec")},
    };
    for (guint i = 0; i < symbols->len; i++) {
        if (g_array_index(symbols, Symbol, i).is_resolver)
            add_variants(index, &g_array_index(symbols, Symbol, i), names->variants);
    }
    symbols_sort(names->variants);
    return names;
}

void linker_names_destroy(LinkerNames *names) {
    if (!names)
        return;
    g_array_unref(names->variants);
    pointers_destroy(names->pointers);
    g_free(names);
}

// The slot's relocation names the function.
static Text name_stub(LinkerNames *names, uint64_t entry) {
    uint64_t slot = stub_slot(names->binary, entry);
    if (!slot)
        return NULL;
    if (!names->pointers)
        names->pointers = pointers_create(names->binary);
    const char *import = pointers_import(names->pointers, slot);
    g_auto(Text) function = import ? symbol_demangled(import) : NULL;
    return function ? text_format("%s@plt", function) : NULL;
}

Text linker_name(LinkerNames *names, uint64_t address, uint64_t procedure) {
    for (size_t i = 0; i < G_N_ELEMENTS(names->stubs); i++) {
        uint64_t offset = address - names->stubs[i].address;
        if (offset < names->stubs[i].bytes.size)
            return name_stub(names, address - offset % PLT_ENTRY_BYTES);
    }
    const Symbol *variant = symbols_covering(names->variants, procedure);
    return variant ? symbol_demangled(variant->name) : NULL;
}
