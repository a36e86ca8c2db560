// One ELF file. Addresses are those it was linked at.
#pragma once

#include "arch/machine.h"

#include <elfutils/libdw.h>
#include <gelf.h>
#include <sys/stat.h>

#define MAX_BUILD_ID_BYTES 64

typedef struct Binary Binary;

typedef struct {
    uint64_t address;
    uint64_t memory_size;
    uint64_t file_offset;
    Bytes bytes;
    bool executable;
    bool writable;
} Segment;

typedef struct {
    uint64_t address;
    Bytes bytes; // empty if the section is missing or has no contents in this file
    Elf_Scn *handle;
} Section;

// NULL unless the file is 64-bit little-endian ELF, for a CPU that has a Machine, and within the
// limits of file_limits.h.
Binary *binary_open(int fd);
// The same, with the limits for a core dump.
Binary *binary_open_core(int fd);
Binary *binary_from_bytes(Bytes bytes);
void binary_destroy(Binary *binary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Binary, binary_destroy)

const Machine *binary_machine(const Binary *binary);
// Whether it lies in the section .text. An executable segment may hold constants too.
bool binary_is_in_text(const Binary *binary, uint64_t address);
// The segment that holds `address`, for the Machine to read; or nothing.
CodeRange binary_code_around(const Binary *binary, uint64_t address);
// Of the file that it was opened from; -1 and all zeros if it was made from bytes.
int binary_descriptor(const Binary *binary);
const struct stat *binary_status(const Binary *binary);
Elf *binary_elf(const Binary *binary);
Bytes binary_contents(const Binary *binary);
// The build id in hexadecimal, else a hash of the code. A stripped file and its twin agree.
const char *binary_id(Binary *binary);
bool binary_has_build_id(const Binary *binary);
// The name that it has as a shared library, or NULL.
const char *binary_soname(const Binary *binary);
// The shared libraries that it asks for.
GPtrArray *binary_needed(const Binary *binary);

// The path of the needed library whose name starts with `prefix`, if the binary at `path` says
// where to find it; or NULL.
char *binary_locate_needed(const Binary *binary, const char *path, const char *prefix);

// Of Segment, sorted by address.
const GArray *binary_segments(const Binary *binary);
uint64_t binary_base(const Binary *binary);
const Segment *binary_segment_at(const Binary *binary, uint64_t address);
bool binary_is_code(const Binary *binary, uint64_t address);
bool binary_address_of_offset(const Binary *binary, uint64_t file_offset, uint64_t *address);
// From `address` to the end of its segment.
Bytes binary_from(const Binary *binary, uint64_t address);
// NULL unless all `size` bytes are in the file.
const uint8_t *binary_at(const Binary *binary, uint64_t address, uint64_t size);
// NULL unless a terminated string lies there.
const char *binary_string_at(const Binary *binary, uint64_t address);
// The last place where `needle` is loaded, among code or among everything; or 0.
uint64_t binary_find_last(const Binary *binary, const void *needle, size_t size, bool in_code);
Section binary_section(const Binary *binary, const char *name);
// Frees the memory that reading has taken so far; it is read again on demand.
void binary_release_pages(const Binary *binary);

// For choosing among copies of one file: 0 for NULL, else 1, and one more each for symbols and
// DWARF.
int binary_richness(const Binary *binary);
// Takes over a debug file or unstripped twin, as the source of symbols and DWARF.
void binary_adopt_debug_file(Binary *binary, Binary *debug_file);
const Binary *binary_debug_file(const Binary *binary);
// Takes over the file that holds what its DWARF shares with other binaries', as dwz makes it.
void binary_adopt_alternate(Binary *binary, Binary *alternate);
// NULL if neither it nor its debug file has DWARF.
Dwarf *binary_dwarf(Binary *binary);
