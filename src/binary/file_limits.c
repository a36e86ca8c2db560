// Our parsers take time in proportion to what they read. A file can multiply that in three ways:
// with very many headers, with segments or sections that all cover the same bytes, and with
// compressed sections, which libelf and libdw unpack unasked.
#include "binary/file_limits.h"

#include <elf.h>

#define MAX_PROGRAM_HEADERS 256
// zlib packs DWARF to about a quarter, and zeros to a thousandth.
#define MAX_COMPRESSION_RATIO 32
#define ALWAYS_UNPACKED_BYTES (16 * MIB)
// Before SHF_COMPRESSED, a section was called .zdebug_*, and began with this and a big-endian size.
#define OLD_COMPRESSION_MAGIC "ZLIB"

static bool read_at(Bytes file, uint64_t offset, void *out, size_t size) {
    Bytes part = bytes_part(file, offset, size);
    if (part.size == size)
        memcpy(out, part.data, size);
    return part.size == size;
}

Bytes elf_section_headers(Bytes file) {
    Elf64_Ehdr header;
    return read_at(file, 0, &header, sizeof header)
               ? bytes_part(file, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr))
               : (Bytes){0};
}

static uint64_t unpacked_size(Bytes file, const Elf64_Shdr *section) {
    Elf64_Chdr compression;
    if (section->sh_flags & SHF_COMPRESSED)
        return read_at(file, section->sh_offset, &compression, sizeof compression)
                   ? compression.ch_size
                   : 0;
    Cursor cursor = cursor_over(section->sh_type == SHT_NOBITS
                                    ? (Bytes){0}
                                    : bytes_part(file, section->sh_offset, section->sh_size));
    Bytes magic = cursor_bytes(&cursor, strlen(OLD_COMPRESSION_MAGIC));
    return !cursor.failed && memcmp(magic.data, OLD_COMPRESSION_MAGIC, magic.size) == 0
               ? cursor_big_endian(&cursor, 8)
               : 0;
}

// For each name that it looks up, libelf searches such a table backwards for a terminator.
static bool is_unterminated_table(Bytes file, const Elf64_Shdr *section) {
    Bytes table = bytes_part(file, section->sh_offset, section->sh_size);
    return section->sh_type == SHT_STRTAB && table.size > 0 &&
           (table.data[table.size - 1] != '\0' || section->sh_flags & SHF_COMPRESSED);
}

static bool sections_are_within_limits(Bytes file) {
    uint64_t allowance = ALWAYS_UNPACKED_BYTES + MAX_COMPRESSION_RATIO * file.size;
    uint64_t stored = 0;
    Bytes headers = elf_section_headers(file);
    Elf64_Shdr section;
    for (size_t at = 0; read_at(headers, at, &section, sizeof section); at += sizeof section) {
        uint64_t unpacked = unpacked_size(file, &section);
        if (unpacked > allowance || is_unterminated_table(file, &section))
            return false;
        allowance -= unpacked;
        if (section.sh_type != SHT_NOBITS)
            stored += bytes_part(file, section.sh_offset, section.sh_size).size;
    }
    return stored <= 2 * file.size;
}

// Two segments may share a page, so twice the file leaves room for any real layout.
static bool segments_are_within_limits(Bytes file, const Elf64_Ehdr *header) {
    uint64_t loaded = 0;
    Elf64_Phdr segment;
    for (size_t i = 0; i < header->e_phnum && read_at(file, header->e_phoff + i * sizeof segment,
                                                      &segment, sizeof segment);
         i++) {
        if ((segment.p_type == PT_LOAD || segment.p_type == PT_NOTE) &&
            segment.p_offset < file.size)
            loaded += MIN(segment.p_filesz, file.size - segment.p_offset);
    }
    return loaded <= 2 * file.size + ALWAYS_UNPACKED_BYTES;
}

bool elf_is_within_limits(Bytes file, ElfUse use) {
    Elf64_Ehdr header;
    if (!read_at(file, 0, &header, sizeof header))
        return false;
    // A count of 0 means that the real one, of over 65,000, is in the first section's header.
    bool has_countless_sections = header.e_shnum == 0 && header.e_shoff != 0;
    return !has_countless_sections &&
           (use == ELF_AS_CORE || header.e_phnum <= MAX_PROGRAM_HEADERS) &&
           segments_are_within_limits(file, &header) && sections_are_within_limits(file);
}
