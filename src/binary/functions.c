#include "binary/functions.h"

#include <dwarf.h>

// What every 64-bit toolchain uses for an FDE's addresses.
#define USUAL_ENCODING (DW_EH_PE_pcrel | DW_EH_PE_sdata4)

// The encoding is the augmentation's last datum in "zR", "zPLR" and "zRS".
static bool has_usual_encoding(const Dwarf_CIE *cie) {
    return cie->augmentation[0] == 'z' && strchr(cie->augmentation, 'R') &&
           cie->augmentation_data_size > 0 &&
           cie->augmentation_data[cie->augmentation_data_size - 1] == USUAL_ENCODING;
}

GArray *functions_read(const Binary *binary) {
    GArray *functions = g_array_new(false, false, sizeof(Extent));
    Section section = binary_section(binary, ".eh_frame");
    Elf_Data data = {.d_buf = (void *)section.bytes.data, .d_size = section.bytes.size};
    const unsigned char *identification = binary_contents(binary).data;
    g_autoptr(GHashTable) usable_cies = g_hash_table_new(NULL, NULL);

    Dwarf_CFI_Entry entry;
    for (Dwarf_Off at = 0, next = 0;
         data.d_size > 0 && dwarf_next_cfi(identification, &data, true, at, &next, &entry) == 0;
         at = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            if (has_usual_encoding(&entry.cie))
                g_hash_table_add(usable_cies, as_key(at));
        } else if (entry.fde.end - entry.fde.start >= 8 &&
                   g_hash_table_contains(usable_cies, as_key(entry.fde.CIE_pointer))) {
            uint64_t field = section.address + (uint64_t)(entry.fde.start - section.bytes.data);
            uint64_t start = field + load_displacement(entry.fde.start);
            Extent function = {start, start + load_u32(entry.fde.start + 4)};
            if (function.end > start && binary_is_code(binary, start))
                g_array_append_val(functions, function);
        }
    }
    g_array_sort(functions, compare_leading_key);
    return functions;
}

const Extent *functions_covering(const GArray *functions, uint64_t address) {
    size_t below = count_at_or_below(functions, address);
    const Extent *function = below > 0 ? &g_array_index(functions, Extent, below - 1) : NULL;
    return function && address < function->end ? function : NULL;
}
