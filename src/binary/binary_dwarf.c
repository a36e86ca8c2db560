// A binary's DWARF may be in three files: itself, its debug file, and the alternate file that holds
// what dwz has found to be common to several binaries.
#include "base/files.h"
#include "binary/binary_fields.h"
#include "binary/debug_file.h"

// libdw would open the path in these sections by itself, whatever it leads to, so it must not
// find them. It takes several spellings of their names.
static Dwarf *open_dwarf_alone(Elf *elf) {
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *handle = NULL; (handle = elf_nextscn(elf, handle));) {
        GElf_Shdr header;
        const char *name =
            gelf_getshdr(handle, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (!name || !(strstr(name, "debugaltlink") || strstr(name, "debug_sup")))
            continue;
        header.sh_type = SHT_NOBITS;
        if (!gelf_update_shdr(handle, &header))
            return NULL;
    }
    return dwarf_begin_elf(elf, DWARF_C_READ, NULL);
}

Dwarf *binary_dwarf(Binary *binary) {
    Binary *source = binary->debug_file ? binary->debug_file : binary;
    if (binary->dwarf_tried)
        return binary->dwarf;
    binary->dwarf_tried = true;
    if (!binary_section(source, ".debug_info").handle)
        return NULL;
    if (!source->alternate)
        source->alternate = debug_file_find_alternate(source, OWN_ROOT, "/");
    Binary *alternate = source->alternate;
    if (alternate && !alternate->dwarf)
        alternate->dwarf = open_dwarf_alone(alternate->elf);
    binary->dwarf = open_dwarf_alone(source->elf);
    if (binary->dwarf && alternate && alternate->dwarf)
        dwarf_setalt(binary->dwarf, alternate->dwarf);
    return binary->dwarf;
}
