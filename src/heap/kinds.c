#include "heap/kinds.h"

#include "rts/info_table.h"

#define MOST_APPLIED_POINTERS 7

G_STATIC_ASSERT(KIND_CACHE_SLOTS == 1 << (64 - 52));

static guint hash_kind(const void *pointer) {
    const HeapKind *kind = pointer;
    return (guint)(((kind->code + kind->role) * 31 + kind->detail) * UINT64_C(0x9e3779b97f4a7c15) >>
                   32);
}

static gboolean are_same_kind(const void *left, const void *right) {
    const HeapKind *a = left;
    const HeapKind *b = right;
    return a->code == b->code && a->detail == b->detail && a->role == b->role;
}

static void kind_destroy(void *pointer) {
    HeapKind *kind = pointer;
    closure_info_clear(&kind->info);
    g_free(kind->name);
    g_free(kind->sites);
    g_free(kind);
}

HeapKinds *heap_kinds_create(const RtsLayout *layout, const CodeMap *map, Memory memory) {
    HeapKinds *kinds = g_new0(HeapKinds, 1);
    kinds->all = g_ptr_array_new_with_free_func(kind_destroy);
    kinds->by_key = g_hash_table_new(hash_kind, are_same_kind);
    kinds->layout = layout;
    kinds->header_extra = layout->header_extra;
    kinds->map = map;
    kinds->memory = memory;
    return kinds;
}

void heap_kinds_destroy(HeapKinds *kinds) {
    if (!kinds)
        return;
    g_hash_table_unref(kinds->by_key);
    g_ptr_array_unref(kinds->all);
    g_free(kinds);
}

// In all of these the first pointer leads to the buffer, and the last word is the length. Before
// version 2, text counted in units of 16 bits.
static uint8_t slice_unit_of(const char *name) {
    static const char *const constructors[] = {
        ":Data.ByteString.Internal.PS",      ":Data.ByteString.Internal.BS",
        ":Data.ByteString.Internal.Type.BS", ":Data.ByteString.Lazy.Internal.Chunk",
        ":Data.Text.Internal.Text",          ":Data.Text.Internal.Lazy.Chunk"};
    for (size_t i = 0; name && i < G_N_ELEMENTS(constructors); i++) {
        if (g_str_has_suffix(name, constructors[i]))
            return g_str_has_prefix(name, "text-1.") ? 2 : 1;
    }
    return 0;
}

// The runtime has ready-made thunks that apply their first field to the rest
// (rts/StgStdThunks.cmm). They are told apart by that function, and only a name can say which of
// these are they.
static bool may_apply_first_field(const ClosureInfo *info) {
    return type_is_thunk(info->type) && info->type != TYPE_THUNK_SELECTOR && info->srt == 0 &&
           info->pointers >= 2 && info->pointers <= MOST_APPLIED_POINTERS &&
           info->words == info->first_pointer + info->pointers;
}

bool unit_is_of_containers(const char *unit) {
    static const char *const packages[] = {
        "array",     "base", "bytestring", "containers",           "ghc-internal", "ghc-prim",
        "primitive", "stm",  "text",       "unordered-containers", "vector"};
    for (size_t i = 0; i < G_N_ELEMENTS(packages); i++) {
        const char *rest = g_str_has_prefix(unit, packages[i]) ? unit + strlen(packages[i]) : "?";
        if (!*rest || *rest == ':' || (*rest == '-' && g_ascii_isdigit(rest[1])))
            return true;
    }
    return false;
}

static bool describe_closure(const HeapKinds *kinds, HeapKind *kind) {
    if (!code_map_find(kinds->map, kind->code) ||
        !closure_info_read(&kinds->memory, kinds->layout, kind->code, &kind->info))
        return false;
    const ClosureInfo *info = &kind->info;
    if (type_is_constructor(info->type)) {
        kind->name = closure_constructor_name(&kinds->memory, kinds->layout, kind->code);
        kind->is_container =
            !kind->name || !strchr(kind->name, ':') || unit_is_of_containers(kind->name);
        kind->slice_unit = info->pointers > 0 ? slice_unit_of(kind->name) : 0;
    }
    kind->mutability = closure_mutability(info->type);
    kind->is_plain = info->words > 0 && !type_is_frame(info->type) && !kind->slice_unit &&
                     !may_apply_first_field(info) && !type_is_indirection(info->type);
    return true;
}

HeapKind *heap_kinds_get(HeapKinds *kinds, KindRole role, uint64_t code, uint64_t detail) {
    HeapKind key = {code, .index = kinds->all->len, .detail = detail, .role = role};
    HeapKind *kind = g_hash_table_lookup(kinds->by_key, &key);
    if (kind || kinds->all->len >= MAX_KINDS ||
        (role <= KIND_COMPACTED && !describe_closure(kinds, &key)))
        return kind;
    kind = g_memdup2(&key, sizeof key);
    g_ptr_array_add(kinds->all, kind);
    g_hash_table_add(kinds->by_key, kind);
    return kind;
}
