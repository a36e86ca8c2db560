#include "binary/symbols.h"

#include "base/text.h"

// Any order of aliases will do, and a hostile file can make all of them megabytes long.
#define COMPARED_NAME_BYTES 256

typedef struct {
    Elf *elf;
    Elf_Data *entries;
    size_t names;
    size_t count;
} SymbolSection;

static SymbolSection fullest_table(const Binary *binary) {
    const Binary *owner = binary_debug_file(binary);
    if (!owner || !binary_section(owner, ".symtab").handle)
        owner = binary;
    Elf_Scn *handle = binary_section(owner, ".symtab").handle;
    if (!handle)
        handle = binary_section(owner, ".dynsym").handle;
    GElf_Shdr header;
    Elf_Data *entries = handle && gelf_getshdr(handle, &header) ? elf_getdata(handle, NULL) : NULL;
    if (!entries)
        return (SymbolSection){0};
    return (SymbolSection){binary_elf(owner), entries, header.sh_link,
                           MIN(entries->d_size / sizeof(Elf64_Sym), INT_MAX)};
}

// NULL unless the entry defines something.
static const char *read_entry(const SymbolSection *table, size_t index, GElf_Sym *out) {
    if (!gelf_getsym(table->entries, (int)index, out) || out->st_shndx == SHN_UNDEF ||
        out->st_shndx == SHN_ABS || GELF_ST_TYPE(out->st_info) == STT_TLS)
        return NULL;
    const char *name = elf_strptr(table->elf, table->names, out->st_name);
    return name && *name ? name : NULL;
}

Symbol symbol_from_entry(const char *name, const GElf_Sym *entry, uint64_t address) {
    size_t rank = strnlen(name, 255);
    rank |= (size_t)(GELF_ST_BIND(entry->st_info) == STB_WEAK) << 8;
    rank |= (size_t)(GELF_ST_BIND(entry->st_info) == STB_LOCAL) << 9;
    rank |= MIN(strspn(name, "_"), 3) << 10;
    rank |= (size_t)(entry->st_size == 0) << 12;
    return (Symbol){address, name, (uint32_t)MIN(entry->st_size, UINT32_MAX), (uint16_t)rank,
                    GELF_ST_TYPE(entry->st_info) == STT_GNU_IFUNC};
}

static int compare_symbols(const void *left, const void *right) {
    const Symbol *a = left;
    const Symbol *b = right;
    if (a->address != b->address)
        return COMPARE(a->address, b->address);
    if (a->rank != b->rank)
        return COMPARE(a->rank, b->rank);
    return strncmp(or_empty(a->name), or_empty(b->name), COMPARED_NAME_BYTES);
}

void symbols_sort(GArray *symbols) {
    g_array_sort(symbols, compare_symbols);
    Symbol *all = (Symbol *)symbols->data;
    guint kept = 0;
    for (guint i = 0; i < symbols->len; i++) {
        if (kept == 0 || all[kept - 1].address != all[i].address)
            all[kept++] = all[i];
    }
    g_array_set_size(symbols, kept);
}

GArray *symbols_read(const Binary *binary) {
    GArray *symbols = g_array_new(false, false, sizeof(Symbol));
    SymbolSection table = fullest_table(binary);
    for (size_t i = 1; i < table.count; i++) {
        GElf_Sym entry;
        const char *name = read_entry(&table, i, &entry);
        if (!name || !binary_is_code(binary, entry.st_value))
            continue;
        Symbol symbol = symbol_from_entry(name, &entry, entry.st_value);
        g_array_append_val(symbols, symbol);
    }
    symbols_sort(symbols);
    binary_release_pages(binary);
    return symbols;
}

GArray *symbols_read_data(const Binary *binary, const char *suffix) {
    GArray *symbols = g_array_new(false, false, sizeof(Symbol));
    SymbolSection table = fullest_table(binary);
    for (size_t i = 1; i < table.count; i++) {
        GElf_Sym entry;
        const char *name = read_entry(&table, i, &entry);
        if (name && !binary_is_code(binary, entry.st_value) && g_str_has_suffix(name, suffix))
            g_array_append_vals(symbols, (&(Symbol){entry.st_value, name}), 1);
    }
    g_array_sort(symbols, compare_leading_key);
    return symbols;
}

const Symbol *symbols_at_or_below(const GArray *symbols, uint64_t address) {
    size_t below = count_at_or_below(symbols, address);
    return below > 0 ? &g_array_index(symbols, Symbol, below - 1) : NULL;
}

const Symbol *symbols_above(const GArray *symbols, uint64_t address) {
    size_t below = count_at_or_below(symbols, address);
    return below < symbols->len ? &g_array_index(symbols, Symbol, below) : NULL;
}

const Symbol *symbols_covering(const GArray *symbols, uint64_t address) {
    size_t below = count_at_or_below(symbols, address);
    // Labels without a size may lie inside a function.
    for (size_t looked = 0; looked < MIN(below, 16); looked++) {
        const Symbol *symbol = &g_array_index(symbols, Symbol, below - 1 - looked);
        if (symbol->size > 0)
            return address - symbol->address < symbol->size ? symbol : NULL;
    }
    return NULL;
}

uint64_t symbols_find(const Binary *binary, const char *name) {
    SymbolSection table = fullest_table(binary);
    for (size_t i = 1; i < table.count; i++) {
        GElf_Sym entry;
        if (g_strcmp0(read_entry(&table, i, &entry), name) == 0)
            return entry.st_value;
    }
    return 0;
}
