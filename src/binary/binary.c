#include "binary/binary.h"

#include "base/files.h"

#include "binary/binary_fields.h"
#include "binary/file_limits.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <xxhash.h>

#define SEARCH_BLOCK_BYTES MIB
#define LONGEST_STRING (64 * KIB)
#define MAX_DYNAMIC_BYTES (256 * KIB)

static Bytes slice(Bytes whole, uint64_t offset, uint64_t size) {
    if (offset > whole.size || !whole.data)
        return (Bytes){0};
    return (Bytes){whole.data + offset, MIN(size, whole.size - offset)};
}

static void read_segments(Binary *binary) {
    size_t count = 0;
    elf_getphdrnum(binary->elf, &count);
    for (size_t i = 0; i < count; i++) {
        GElf_Phdr header;
        if (!gelf_getphdr(binary->elf, (int)i, &header) || header.p_type != PT_LOAD ||
            header.p_vaddr > INT64_MAX || header.p_memsz > INT64_MAX)
            continue;
        Segment segment = {
            .address = header.p_vaddr,
            .memory_size = header.p_memsz,
            .file_offset = header.p_offset,
            .bytes = slice(binary->contents, header.p_offset, MIN(header.p_filesz, header.p_memsz)),
            .executable = header.p_flags & PF_X,
            .writable = header.p_flags & PF_W,
        };
        g_array_append_val(binary->segments, segment);
    }
    g_array_sort(binary->segments, compare_leading_key);
}

// libelf checks a header once, and later reads it again from the file, which may have changed.
static bool freeze_headers(Bytes file) {
    if (!freeze_pages(slice(file, 0, sizeof(Elf64_Ehdr))))
        return false;
    Bytes sections = elf_section_headers(file);
    return sections.size == 0 || freeze_pages(sections);
}

static Binary *binary_create(Bytes contents, bool is_mapped, ElfUse use) {
    g_autoptr(Binary) binary = g_new0(Binary, 1);
    binary->contents = contents;
    binary->is_mapped = is_mapped;
    binary->fd = -1;
    binary->segments = g_array_new(false, false, sizeof(Segment));
    if ((is_mapped && !freeze_headers(contents)) || !elf_is_within_limits(contents, use))
        return NULL;
    elf_version(EV_CURRENT);
    binary->elf = elf_memory((char *)contents.data, contents.size);
    GElf_Ehdr header;
    if (!binary->elf || !gelf_getehdr(binary->elf, &header) ||
        header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB)
        return NULL;
    binary->machine = machine_find(header.e_machine);
    if (!binary->machine)
        return NULL;
    read_segments(binary);
    Section text = binary_section(binary, ".text");
    binary->text_address = text.address;
    binary->text_size = text.bytes.size;
    Section got = binary_section(binary, ".got");
    binary->got = got.bytes;
    binary->got_address = got.address;
    return g_steal_pointer(&binary);
}

static Binary *open_as(int fd, ElfUse use) {
    Bytes contents;
    struct stat status;
    if (fstat(fd, &status) != 0 || (use == ELF_AS_CODE && file_is_mostly_holes(&status)) ||
        !map_file(fd, &contents))
        return NULL;
    Binary *binary = binary_create(contents, true, use);
    if (binary) {
        binary->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
        binary->status = status;
    }
    return binary;
}

Binary *binary_open(int fd) {
    return open_as(fd, ELF_AS_CODE);
}

Binary *binary_open_core(int fd) {
    return open_as(fd, ELF_AS_CORE);
}

Binary *binary_from_bytes(Bytes bytes) {
    return binary_create((Bytes){g_memdup2(bytes.data, bytes.size), bytes.size}, false,
                         ELF_AS_CODE);
}

void binary_destroy(Binary *binary) {
    if (!binary)
        return;
    dwarf_end(binary->dwarf);
    binary_destroy(binary->debug_file);
    binary_destroy(binary->alternate);
    elf_end(binary->elf);
    fd_close(&binary->fd);
    if (binary->is_mapped)
        unmap_file(&binary->contents);
    else
        g_free((void *)binary->contents.data);
    g_array_unref(binary->segments);
    g_free(binary->id);
    g_free(binary);
}

const Machine *binary_machine(const Binary *binary) {
    return binary->machine;
}

int binary_descriptor(const Binary *binary) {
    return binary->fd;
}

const struct stat *binary_status(const Binary *binary) {
    return &binary->status;
}

Elf *binary_elf(const Binary *binary) {
    return binary->elf;
}

Bytes binary_contents(const Binary *binary) {
    return binary->contents;
}

static Bytes build_id(const Binary *binary) {
    const void *id = NULL;
    ssize_t size = dwelf_elf_gnu_build_id(binary->elf, &id);
    return size > 0 && size <= MAX_BUILD_ID_BYTES ? (Bytes){id, (size_t)size} : (Bytes){0};
}

bool binary_has_build_id(const Binary *binary) {
    return build_id(binary).size > 0;
}

// Stripping rewrites the ELF header, which some linkers place in the code segment.
static char *hash_code(const Binary *binary) {
    XXH128_hash_t hash = {0};
    for (guint i = 0; i < binary->segments->len; i++) {
        const Segment *segment = &g_array_index(binary->segments, Segment, i);
        Bytes code = slice(segment->bytes, segment->file_offset ? 0 : sizeof(Elf64_Ehdr), SIZE_MAX);
        if (segment->executable)
            hash = XXH3_128bits_withSeed(code.data, code.size, hash.low64);
    }
    binary_release_pages(binary);
    return bytes_to_hex((Bytes){(const uint8_t *)&hash, sizeof hash});
}

const char *binary_id(Binary *binary) {
    if (!binary->id)
        binary->id =
            binary_has_build_id(binary) ? bytes_to_hex(build_id(binary)) : hash_code(binary);
    return binary->id;
}

static GPtrArray *dynamic_strings(const Binary *binary, Elf64_Sxword tag) {
    GPtrArray *strings = g_ptr_array_new();
    Section dynamic = binary_section(binary, ".dynamic");
    uint64_t table = binary_section(binary, ".dynstr").address;
    for (size_t at = 0; at + sizeof(Elf64_Dyn) <= MIN(dynamic.bytes.size, MAX_DYNAMIC_BYTES);
         at += sizeof(Elf64_Dyn)) {
        Elf64_Dyn entry;
        memcpy(&entry, dynamic.bytes.data + at, sizeof entry);
        const char *string =
            entry.d_tag == tag ? binary_string_at(binary, table + entry.d_un.d_val) : NULL;
        if (string)
            g_ptr_array_add(strings, (char *)string);
    }
    return strings;
}

const char *binary_soname(const Binary *binary) {
    g_autoptr(GPtrArray) names = dynamic_strings(binary, DT_SONAME);
    return names->len > 0 ? names->pdata[0] : NULL;
}

GPtrArray *binary_needed(const Binary *binary) {
    return dynamic_strings(binary, DT_NEEDED);
}

char *binary_locate_needed(const Binary *binary, const char *path, const char *prefix) {
    g_autoptr(GPtrArray) libraries = binary_needed(binary);
    g_autoptr(GPtrArray) lists = dynamic_strings(binary, DT_RUNPATH);
    g_ptr_array_extend_and_steal(lists, dynamic_strings(binary, DT_RPATH));
    g_autoptr(GString) list = g_string_new(lists->len > 0 ? lists->pdata[0] : "");
    g_autofree char *origin = g_path_get_dirname(path);
    g_string_replace(list, "$ORIGIN", origin, 0);
    g_auto(GStrv) directories = g_strsplit(list->str, ":", -1);
    FOR_EACH (const char *, library, libraries) {
        for (char **directory = directories; g_str_has_prefix(library, prefix) && *directory;
             directory++) {
            g_autofree char *candidate = g_build_filename(*directory, library, NULL);
            auto_fd fd = open_regular_file(OWN_ROOT, candidate);
            if (fd >= 0)
                return g_steal_pointer(&candidate);
        }
    }
    return NULL;
}

const GArray *binary_segments(const Binary *binary) {
    return binary->segments;
}

uint64_t binary_base(const Binary *binary) {
    return binary->segments->len > 0 ? g_array_index(binary->segments, Segment, 0).address : 0;
}

const Segment *binary_segment_at(const Binary *binary, uint64_t address) {
    size_t below = count_at_or_below(binary->segments, address);
    if (below == 0)
        return NULL;
    const Segment *segment = &g_array_index(binary->segments, Segment, below - 1);
    return address - segment->address < segment->memory_size ? segment : NULL;
}

bool binary_is_code(const Binary *binary, uint64_t address) {
    const Segment *segment = binary_segment_at(binary, address);
    return segment && segment->executable;
}

bool binary_address_of_offset(const Binary *binary, uint64_t file_offset, uint64_t *address) {
    for (guint i = 0; i < binary->segments->len; i++) {
        const Segment *segment = &g_array_index(binary->segments, Segment, i);
        if (file_offset - segment->file_offset < segment->bytes.size) {
            *address = segment->address + (file_offset - segment->file_offset);
            return true;
        }
    }
    return false;
}

bool binary_is_in_text(const Binary *binary, uint64_t address) {
    return address - binary->text_address < binary->text_size;
}

CodeRange binary_code_around(const Binary *binary, uint64_t address) {
    const Segment *segment = binary_segment_at(binary, address);
    return segment ? (CodeRange){segment->bytes, segment->address, binary->got, binary->got_address}
                   : (CodeRange){0};
}

Bytes binary_from(const Binary *binary, uint64_t address) {
    const Segment *segment = binary_segment_at(binary, address);
    return segment ? slice(segment->bytes, address - segment->address, SIZE_MAX) : (Bytes){0};
}

const uint8_t *binary_at(const Binary *binary, uint64_t address, uint64_t size) {
    Bytes bytes = binary_from(binary, address);
    return bytes.size >= size ? bytes.data : NULL;
}

const char *binary_string_at(const Binary *binary, uint64_t address) {
    Cursor cursor = cursor_over(slice(binary_from(binary, address), 0, LONGEST_STRING));
    const char *string = cursor_string(&cursor);
    return cursor.failed ? NULL : string;
}

// Backwards, in blocks, because the runtime is linked last in what may be 200 MB.
uint64_t binary_find_last(const Binary *binary, const void *needle, size_t size, bool in_code) {
    for (guint i = binary->segments->len; i-- > 0;) {
        const Segment *segment = &g_array_index(binary->segments, Segment, i);
        if (segment->writable || (in_code && !segment->executable))
            continue;
        for (size_t end = segment->bytes.size; end > 0; end -= MIN(end, SEARCH_BLOCK_BYTES)) {
            size_t start = end - MIN(end, SEARCH_BLOCK_BYTES);
            Bytes block = slice(segment->bytes, start, end - start + size - 1);
            const uint8_t *found = block.data ? memmem(block.data, block.size, needle, size) : NULL;
            if (binary->is_mapped)
                release_pages(block);
            if (found)
                return segment->address + (uint64_t)(found - segment->bytes.data);
        }
    }
    return 0;
}

Section binary_section(const Binary *binary, const char *name) {
    size_t names;
    if (elf_getshdrstrndx(binary->elf, &names) != 0)
        return (Section){0};
    for (Elf_Scn *handle = NULL; (handle = elf_nextscn(binary->elf, handle));) {
        GElf_Shdr header;
        if (!gelf_getshdr(handle, &header) || header.sh_type == SHT_NOBITS ||
            g_strcmp0(elf_strptr(binary->elf, names, header.sh_name), name) != 0)
            continue;
        return (Section){header.sh_addr, slice(binary->contents, header.sh_offset, header.sh_size),
                         handle};
    }
    return (Section){0};
}

// Only loaded segments: libelf may have edited the section headers in place.
void binary_release_pages(const Binary *binary) {
    for (guint i = 0; binary->is_mapped && i < binary->segments->len; i++)
        release_pages(g_array_index(binary->segments, Segment, i).bytes);
}

int binary_richness(const Binary *binary) {
    return !binary ? 0
                   : 1 + !!binary_section(binary, ".symtab").handle +
                         !!binary_section(binary, ".debug_info").handle;
}

void binary_adopt_debug_file(Binary *binary, Binary *debug_file) {
    g_clear_pointer(&binary->dwarf, dwarf_end);
    binary->dwarf_tried = false;
    binary_destroy(binary->debug_file);
    binary->debug_file = debug_file;
}

const Binary *binary_debug_file(const Binary *binary) {
    return binary->debug_file;
}

void binary_adopt_alternate(Binary *binary, Binary *alternate) {
    if (binary->alternate || binary->dwarf)
        binary_destroy(alternate);
    else
        binary->alternate = alternate;
}
