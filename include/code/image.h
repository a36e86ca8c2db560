// One executable or library, shared by every process that runs it.
#pragma once

#include "binary/pointers.h"
#include "code/site.h"
#include "process/mapped_file.h"
#include "rts/files/code_index.h"

struct Image {
    MappedFile *file;
    uint32_t number;  // small, and unique among the images of one cache; from 1
    CodeIndex *index; // NULL if the file is missing or not ELF: addresses are then file offsets
    GHashTable *sites[SITE_KIND_COUNT];
    Dwarf_CFI *exception_frames;
    Pointers *pointers;                 // see image_pointers
    GHashTable *apply_code;             // see apply_code.c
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
// Read when first needed. The image must have an index.
const Pointers *image_pointers(Image *image);
