// One executable or library, shared by every process that runs it.
#pragma once

#include "code/site.h"
#include "process/mapped_file.h"
#include "rts/files/code_index.h"

struct Image {
    MappedFile *file;
    uint32_t number;  // small, and unique among the images of one cache; from 1
    CodeIndex *index; // NULL if the file is missing or not ELF: addresses are then file offsets
    GHashTable *sites[2];
    Dwarf_CFI *exception_frames;
    UnwindRule *stg_run_rule;           // worked out when it is first needed
    const Binary *without_debug_frames; // the file last seen to have none
    uint64_t last_used;
};

// Takes over `binary`, which may be NULL.
Image *image_create(MappedFile *file, Binary *binary);
void image_destroy(Image *image);

Site *image_site(Image *image, uint64_t address, SiteKind kind);
size_t image_site_count(const Image *image);
// NULL if it has no .debug_frame.
Dwarf_CFI *image_debug_frames(Image *image);
