// Names for the kinds of a snapshot. Kinds with the same name share a label. For the main thread,
// except that any may read the labels once they are finished.
#pragma once

#include "heap/kinds.h"
#include "names/symbolizer.h"

#define NO_LABEL UINT32_MAX

typedef struct {
    Frame frame;
    bool is_container;   // of the runtime or a standard library, and so met in many roles
    bool is_transparent; // what it holds is shown as held by what holds it
} HeapLabel;

typedef struct {
    uint32_t label; // NO_LABEL if nothing of the kind was reached, and for CAFs
    Text type;      // these from the info-table map or DWARF, or NULL
    Text source;
    Text binding;
} KindName;

typedef struct {
    Symbolizer *symbolizer;
    const CodeMap *map;
    const HeapKinds *kinds;
    GArray *labels;     // of HeapLabel
    GArray *kind_names; // of KindName, by the kind's index
    GHashTable *by_name;
    uint64_t call_stack_bytes; // of the kinds named so far: HasCallStack's, evaluated or not
    bool merges_numbers;       // there are so many threads' labels that their numbers are left out
} HeapLabels;

// What it is given must outlive it.
HeapLabels *heap_labels_create(Symbolizer *symbolizer, const CodeMap *map, const HeapKinds *kinds);
void heap_labels_destroy(HeapLabels *labels);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HeapLabels, heap_labels_destroy)

// Names kinds until `deadline`, or until it needs a search for names that is still running. True
// once all are named.
bool heap_labels_advance(HeapLabels *labels, uint64_t deadline);
// Names the rest, and waits for the searches.
void heap_labels_finish(HeapLabels *labels);
// A program can have a hundred thousand CAFs, so they are named only once they prove to be large.
uint32_t heap_labels_name_caf(HeapLabels *labels, const HeapKind *kind);
// A label for something that is not code.
uint32_t heap_labels_pseudo(HeapLabels *labels, const char *name);

static inline const HeapLabel *heap_labels_at(const HeapLabels *labels, uint32_t label) {
    return &g_array_index(labels->labels, HeapLabel, label);
}

static inline const KindName *heap_labels_of_kind(const HeapLabels *labels, uint32_t kind) {
    return &g_array_index(labels->kind_names, KindName, kind);
}
