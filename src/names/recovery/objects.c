// Not through libelf, which builds a structure for each section: GHC gives every closure a
// section of its own, and a large program's libraries have millions.
#include "names/recovery/objects.h"

#include "arch/machine.h"

#define ARCHIVE_MAGIC "!<arch>\n"
#define MEMBER_HEADER_BYTES 60
#define MEMBER_SIZE_OFFSET 48
#define MEMBER_SIZE_DIGITS 10
#define MEMBER_HEADER_END "`\n"
// So that every size and offset within an object fits 32 bits. Compiled code cannot span more.
#define MAX_OBJECT_BYTES ((size_t)INT32_MAX)

Elf64_Shdr object_section(const Object *object, uint32_t index) {
    Elf64_Shdr header = {0};
    if (index < object->headers.size / sizeof header)
        memcpy(&header, object->headers.data + index * sizeof header, sizeof header);
    return header;
}

Bytes object_section_bytes(const Object *object, uint32_t index) {
    Elf64_Shdr header = object_section(object, index);
    return header.sh_type == SHT_NOBITS
               ? (Bytes){0}
               : bytes_part(object->contents, header.sh_offset, header.sh_size);
}

ObjectSymbol object_symbol(const Object *object, uint64_t index) {
    ObjectSymbol symbol = {"", NO_SECTION};
    if (index >= object_symbol_count(object))
        return symbol;
    memcpy(&symbol.entry, object->symbols.data + index * sizeof symbol.entry, sizeof symbol.entry);
    if (symbol.entry.st_name < object->symbol_names.size)
        symbol.name = (const char *)object->symbol_names.data + symbol.entry.st_name;
    uint32_t section = symbol.entry.st_shndx < SHN_LORESERVE ? symbol.entry.st_shndx : 0;
    if (symbol.entry.st_shndx == SHN_XINDEX && index < object->large_section_indexes.size / 4)
        section = load_u32(object->large_section_indexes.data + index * 4);
    if (section != SHN_UNDEF && section < object->section_count)
        symbol.section = section;
    return symbol;
}

static void read_object(Bytes contents, GArray *objects) {
    Elf64_Ehdr header;
    if (contents.size < sizeof header || contents.size > MAX_OBJECT_BYTES)
        return;
    memcpy(&header, contents.data, sizeof header);
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_type != ET_REL || !machine_find(header.e_machine))
        return;
    Object object = {contents, bytes_part(contents, header.e_shoff, sizeof(Elf64_Shdr))};
    uint64_t count = header.e_shnum ? header.e_shnum : (uint32_t)object_section(&object, 0).sh_size;
    object.headers = bytes_part(contents, header.e_shoff, count * sizeof(Elf64_Shdr));
    object.section_count = (uint32_t)(object.headers.size / sizeof(Elf64_Shdr));
    // The symbol table is among the last few.
    for (uint32_t i = object.section_count; i-- > 0 && !object.symbols.data;) {
        Elf64_Shdr section = object_section(&object, i);
        if (section.sh_type == SHT_SYMTAB_SHNDX)
            object.large_section_indexes = object_section_bytes(&object, i);
        if (section.sh_type == SHT_SYMTAB) {
            object.symbols = object_section_bytes(&object, i);
            object.symbol_names = object_section_bytes(&object, section.sh_link);
        }
    }
    if (object.symbol_names.size > 0 &&
        object.symbol_names.data[object.symbol_names.size - 1] == '\0')
        g_array_append_val(objects, object);
}

void objects_read(Bytes file, GArray *objects) {
    Cursor cursor = cursor_over(file);
    Bytes magic = cursor_bytes(&cursor, strlen(ARCHIVE_MAGIC));
    if (cursor.failed || memcmp(magic.data, ARCHIVE_MAGIC, magic.size) != 0) {
        read_object(file, objects);
        return;
    }
    while (cursor.remaining >= MEMBER_HEADER_BYTES) {
        const uint8_t *header = cursor_bytes(&cursor, MEMBER_HEADER_BYTES).data;
        if (memcmp(header + MEMBER_SIZE_OFFSET + MEMBER_SIZE_DIGITS, MEMBER_HEADER_END, 2) != 0)
            return;
        char digits[MEMBER_SIZE_DIGITS + 1] = {0};
        memcpy(digits, header + MEMBER_SIZE_OFFSET, MEMBER_SIZE_DIGITS);
        uint64_t size = g_ascii_strtoull(digits, NULL, 10);
        read_object(cursor_bytes(&cursor, size), objects);
        cursor_bytes(&cursor, size % 2);
    }
}
