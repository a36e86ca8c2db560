// Places in a stripped binary's code whose module is known from the names that programs keep for
// their own use: those of constructors, the records that Typeable needs, and source files in
// error messages.
#pragma once

#include "binary/binary.h"
#include "rts/version.h"

typedef enum {
    ANCHOR_END, // a module's constructors follow all its other code
    ANCHOR_RECORD,
    ANCHOR_SOURCE_FILE,
} AnchorKind;

typedef struct {
    uint64_t address;
    const char *unit;
    const char *module;
    AnchorKind kind;
} ModuleAnchor;

typedef struct {
    GArray *anchors; // sorted
    GStringChunk *strings;
} ModuleAnchors;

ModuleAnchors *module_anchors_find(const Binary *binary, const RtsLayout *layout);
void module_anchors_destroy(ModuleAnchors *anchors);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ModuleAnchors, module_anchors_destroy)
