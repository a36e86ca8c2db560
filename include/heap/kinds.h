// The kinds of thing that a walk of the heap meets: closures and frames by their code, and roots.
// Everything is counted by kind, and only kinds are named.
#pragma once

#include "process/code_map.h"
#include "rts/closure_names.h"

#define MAX_KINDS (1U << 22)
#define KIND_CACHE_SLOTS 4096
#define THREAD_SITES 12

typedef enum {
    KIND_CLOSURE,   // or frame; `detail` may be the code of the function that it applies
    KIND_COMPACTED, // a closure in a compact region, whose own code is `detail`
    KIND_RUNNING_CODE,
    KIND_THREAD,
    KIND_DEADLOCKED_THREAD,
    KIND_CAF, // `detail` is its address
    KIND_STABLE_POINTERS,
    KIND_WEAK_POINTERS,
} KindRole;

typedef struct {
    uint64_t code;
    ClosureInfo info;
    uint32_t index;
    bool is_plain;      // a closure of fixed size, with nothing to do but count it and go on
    bool has_taken_srt; // it is the same for all, and is followed once
    bool is_container;  // a constructor of a standard library, and so met in many roles
    uint8_t slice_unit; // of a ByteString or Text: the bytes in a unit of its length; or 0
    Mutability mutability;
    uint64_t objects;
    uint64_t words; // as +RTS -hT counts them: without a profiled build's larger header
    uint64_t detail;
    KindRole role;
    char *name;      // of a constructor, as "unit:Module.Name"; or a thread's label; or NULL
    uint64_t *sites; // of a thread: the code of its THREAD_SITES outermost frames, outermost first
} HeapKind;

typedef struct {
    GPtrArray *all;
    GHashTable *by_key;
    HeapKind *cache[KIND_CACHE_SLOTS];
    const RtsLayout *layout;
    uint32_t header_extra; // of that layout, for when it is gone
    const CodeMap *map;
    Memory memory;
} HeapKinds;

// What it is given need only last while kinds are added.
HeapKinds *heap_kinds_create(const RtsLayout *layout, const CodeMap *map, Memory memory);
void heap_kinds_destroy(HeapKinds *kinds);

// Adds it if it is new. NULL if there are too many, or if a closure has no info table.
HeapKind *heap_kinds_get(HeapKinds *kinds, KindRole role, uint64_t code, uint64_t detail);

// The kind of the closures or frames that start with `code`, or NULL.
static inline HeapKind *heap_kinds_of_code(HeapKinds *kinds, uint64_t code, uint64_t detail) {
    HeapKind **slot = &kinds->cache[((code ^ detail << 7) * UINT64_C(0x9e3779b97f4a7c15)) >> 52];
    if (G_UNLIKELY(!*slot || (*slot)->code != code || (*slot)->detail != detail))
        *slot = heap_kinds_get(kinds, KIND_CLOSURE, code, detail);
    return *slot;
}

static inline HeapKind *heap_kinds_at(const HeapKinds *kinds, uint32_t index) {
    return kinds->all->pdata[index];
}

static inline bool kind_is_object(const HeapKind *kind) {
    return kind->role <= KIND_COMPACTED && !type_is_frame(kind->info.type);
}

static inline bool kind_is_constructor(const HeapKind *kind) {
    return kind_is_object(kind) && type_is_constructor(kind->info.type);
}

// `unit` starts with a package's name, which a version or a colon may follow.
bool unit_is_of_containers(const char *unit);
