#include "binary/pointers.h"

typedef struct {
    uint64_t address;
    uint64_t value;
    const char *import;
} Relocation;

struct Pointers {
    const Binary *binary;
    GArray *relocations;
};

static void add_relocations(Pointers *pointers, const char *section_name) {
    const Binary *binary = pointers->binary;
    Bytes table = binary_section(binary, section_name).bytes;
    Bytes symbols = binary_section(binary, ".dynsym").bytes;
    uint64_t names = binary_section(binary, ".dynstr").address;
    for (size_t at = 0; at + sizeof(Elf64_Rela) <= table.size; at += sizeof(Elf64_Rela)) {
        Elf64_Rela entry;
        memcpy(&entry, table.data + at, sizeof entry);
        Relocation relocation = {entry.r_offset, (uint64_t)entry.r_addend, NULL};
        uint64_t index = ELF64_R_SYM(entry.r_info);
        if (index > 0 && index < symbols.size / sizeof(Elf64_Sym)) {
            Elf64_Sym symbol;
            memcpy(&symbol, symbols.data + index * sizeof symbol, sizeof symbol);
            relocation.value += symbol.st_value;
            if (symbol.st_shndx == SHN_UNDEF) {
                relocation.value = 0;
                relocation.import = binary_string_at(binary, names + symbol.st_name);
            }
        }
        g_array_append_val(pointers->relocations, relocation);
    }
}

Pointers *pointers_create(const Binary *binary) {
    Pointers *pointers = g_new(Pointers, 1);
    *pointers = (Pointers){binary, g_array_new(false, false, sizeof(Relocation))};
    add_relocations(pointers, ".rela.dyn");
    add_relocations(pointers, ".rela.plt");
    g_array_sort(pointers->relocations, compare_leading_key);
    return pointers;
}

void pointers_destroy(Pointers *pointers) {
    if (!pointers)
        return;
    g_array_unref(pointers->relocations);
    g_free(pointers);
}

static const Relocation *relocation_at(const Pointers *pointers, uint64_t address) {
    size_t below = count_at_or_below(pointers->relocations, address);
    const Relocation *found =
        below > 0 ? &g_array_index(pointers->relocations, Relocation, below - 1) : NULL;
    return found && found->address == address ? found : NULL;
}

uint64_t pointers_read(const Pointers *pointers, uint64_t address) {
    const Relocation *relocation = relocation_at(pointers, address);
    if (relocation)
        return relocation->value;
    const uint8_t *stored = binary_at(pointers->binary, address, sizeof(uint64_t));
    return stored ? load_u64(stored) : 0;
}

const char *pointers_import(const Pointers *pointers, uint64_t address) {
    const Relocation *relocation = relocation_at(pointers, address);
    return relocation ? relocation->import : NULL;
}
