// Places in a stripped binary's code whose module is known from the names that programs keep for
// their own use: those of constructors, the records that Typeable needs, and source files in
// error messages.
#pragma once

#include "binary/pointers.h"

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
    bool is_below; // it lies just below the binding at `address`, which may be another module's
    // Whether every module of its unit has an anchor. With -split-sections the linker drops the
    // records that nothing uses.
    bool has_all_records;
} ModuleAnchor;

// That of a top-level function or CAF.
typedef struct {
    uint64_t address;
    uint64_t code;
} StaticClosure;

typedef struct {
    GArray *anchors;  // sorted
    GArray *closures; // of StaticClosure, sorted
    Pointers *pointers;
    GStringChunk *strings;
} ModuleAnchors;

ModuleAnchors *module_anchors_find(const Binary *binary);
void module_anchors_destroy(ModuleAnchors *anchors);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ModuleAnchors, module_anchors_destroy)
