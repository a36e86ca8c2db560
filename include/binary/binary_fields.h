// The inside of a Binary, for the two files that implement it.
#pragma once

#include "arch/machine.h"

#include <elfutils/libdw.h>
#include <sys/stat.h>

struct Binary {
    Bytes contents;
    bool is_mapped;
    int fd;
    struct stat status;
    Elf *elf;
    const Machine *machine;
    GArray *segments;
    uint64_t text_address;
    uint64_t text_size;
    Bytes got;
    uint64_t got_address;
    char *id;
    struct Binary *debug_file;
    struct Binary *alternate;
    Dwarf *dwarf;
    bool dwarf_tried;
};
