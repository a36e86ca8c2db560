#include "binary/symbols.h"

#include "base/bytes.h"
#include "base/text.h"

// Any order of aliases will do, and a hostile file can make all of them megabytes long.
#define COMPARED_NAME_BYTES 256
#define RADIX_BITS 10
#define RADIX (1U << RADIX_BITS)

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

// Stably, by the uint64_t at `offset` in each element. A radix sort, since a large program has half
// a million symbols, and their addresses differ only in three or four bytes.
static void sort_by_key(GArray *array, size_t offset) {
    size_t size = g_array_get_element_size(array);
    uint8_t *from = (uint8_t *)array->data;
    uint64_t differing = 0;
    for (size_t i = 1; i < array->len; i++)
        differing |= load_u64(from + i * size + offset) ^ load_u64(from + offset);
    g_autofree uint8_t *spare = g_malloc_n(array->len, size);
    uint8_t *to = spare;
    for (unsigned shift = 0; shift < 64 && differing >> shift; shift += RADIX_BITS) {
        size_t starts[RADIX + 1] = {0};
        for (size_t i = 0; i < array->len; i++)
            starts[(load_u64(from + i * size + offset) >> shift) % RADIX + 1]++;
        for (size_t digit = 1; digit < RADIX; digit++)
            starts[digit] += starts[digit - 1];
        for (size_t i = 0; i < array->len; i++) {
            size_t place = starts[(load_u64(from + i * size + offset) >> shift) % RADIX]++;
            memcpy(to + place * size, from + i * size, size);
        }
        uint8_t *sorted = to;
        to = from;
        from = sorted;
    }
    if (spare && from == spare)
        memcpy(array->data, spare, array->len * size);
}

static bool read_definition(const SymbolSection *table, size_t index, GElf_Sym *out) {
    return gelf_getsym(table->entries, (int)index, out) && out->st_shndx != SHN_UNDEF &&
           out->st_shndx != SHN_ABS && GELF_ST_TYPE(out->st_info) != STT_TLS;
}

// Arm's assemblers mark where code and data start, with symbols such as $x and $d.1.
bool symbol_names_something(const char *name) {
    bool is_mark =
        name[0] == '$' && (name[1] == 'x' || name[1] == 'd') && (!name[2] || name[2] == '.');
    return *name && !is_mark;
}

static const char *name_of(const SymbolSection *table, const GElf_Sym *entry) {
    const char *name = elf_strptr(table->elf, table->names, entry->st_name);
    return name && symbol_names_something(name) ? name : NULL;
}

// A dynamic symbol table is in the order of its hashes, whereas its names lie roughly in the order
// of their addresses. Reading hundreds of thousands of names at random misses the CPU's caches each
// time, so the entries are sorted before any name is read. Returns GElf_Syms.
static GArray *definitions_by_address(const Binary *binary, const SymbolSection *table,
                                      bool in_code) {
    GArray *entries = g_array_new(false, false, sizeof(GElf_Sym));
    for (size_t i = 1; i < table->count; i++) {
        GElf_Sym entry;
        if (read_definition(table, i, &entry) && binary_is_code(binary, entry.st_value) == in_code)
            g_array_append_val(entries, entry);
    }
    sort_by_key(entries, offsetof(GElf_Sym, st_value));
    return entries;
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

static bool is_better_alias(const Symbol *a, const Symbol *b) {
    if (a->rank != b->rank)
        return a->rank < b->rank;
    return strncmp(or_empty(a->name), or_empty(b->name), COMPARED_NAME_BYTES) < 0;
}

// They must be in order of address.
static void keep_best_aliases(GArray *symbols) {
    Symbol *all = (Symbol *)symbols->data;
    guint kept = 0;
    for (guint i = 0; i < symbols->len; i++) {
        if (kept == 0 || all[kept - 1].address != all[i].address)
            all[kept++] = all[i];
        else if (is_better_alias(&all[i], &all[kept - 1]))
            all[kept - 1] = all[i];
    }
    g_array_set_size(symbols, kept);
}

void symbols_sort(GArray *symbols) {
    sort_by_key(symbols, offsetof(Symbol, address));
    keep_best_aliases(symbols);
}

GArray *symbols_read(const Binary *binary) {
    GArray *symbols = g_array_new(false, false, sizeof(Symbol));
    SymbolSection table = fullest_table(binary);
    g_autoptr(GArray) entries = definitions_by_address(binary, &table, true);
    for (guint i = 0; i < entries->len; i++) {
        const GElf_Sym *entry = &g_array_index(entries, GElf_Sym, i);
        const char *name = name_of(&table, entry);
        if (!name)
            continue;
        Symbol symbol = symbol_from_entry(name, entry, entry->st_value);
        g_array_append_val(symbols, symbol);
    }
    keep_best_aliases(symbols);
    binary_release_pages(binary);
    return symbols;
}

GArray *symbols_read_data(const Binary *binary, const char *suffix) {
    GArray *symbols = g_array_new(false, false, sizeof(Symbol));
    SymbolSection table = fullest_table(binary);
    g_autoptr(GArray) entries = definitions_by_address(binary, &table, false);
    for (guint i = 0; i < entries->len; i++) {
        const GElf_Sym *entry = &g_array_index(entries, GElf_Sym, i);
        const char *name = name_of(&table, entry);
        if (name && g_str_has_suffix(name, suffix))
            g_array_append_vals(symbols, (&(Symbol){entry->st_value, name}), 1);
    }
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
        if (read_definition(&table, i, &entry) && g_strcmp0(name_of(&table, &entry), name) == 0)
            return entry.st_value;
    }
    return 0;
}
