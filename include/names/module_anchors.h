// Guesses the module of each stretch of a stripped binary's code from the names that programs keep
// for their own use: those of constructors, and the records that Typeable and call stacks need.
#pragma once

#include "names/recovered_names.h"
#include "rts/code_index.h"

typedef struct {
    uint64_t address;
    const char *unit;
    const char *module;
    bool is_constructor;
} ModuleAnchor;

typedef struct {
    GArray *anchors; // sorted
    GStringChunk *strings;
} ModuleAnchors;

ModuleAnchors *module_anchors_find(const Binary *binary);
void module_anchors_destroy(ModuleAnchors *anchors);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ModuleAnchors, module_anchors_destroy)

void module_anchors_guess(const ModuleAnchors *anchors, const Binary *binary, NameList *out);
