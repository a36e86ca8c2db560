// One executable or library, shared by every process that runs it.
#pragma once

#include "process/mapped_file.h"
#include "rts/code_index.h"
#include "unwind/site.h"

struct Image {
    MappedFile *file;
    CodeIndex *index; // NULL if the file is missing or not ELF: addresses are then file offsets
    GHashTable *sites[2];
    Dwarf_CFI *exception_frames;
    const Binary *without_debug_frames; // the file last seen to have none
    uint64_t last_used;
    // For the collector: what it names this image's sites with.
    void *names;
    GDestroyNotify destroy_names;
};

// Takes over `binary`, which may be NULL.
Image *image_create(MappedFile *file, Binary *binary);
void image_destroy(Image *image);

Site *image_site(Image *image, uint64_t address, SiteKind kind);
size_t image_site_count(const Image *image);
// NULL if it has no .debug_frame.
Dwarf_CFI *image_debug_frames(Image *image);
