#include "eventlog/cost_centre_stacks.h"

void cost_centres_init(CostCentres *centres, Recording *recording) {
    *centres = (CostCentres){recording, g_hash_table_new(NULL, NULL)};
}

void cost_centres_clear(CostCentres *centres) {
    g_hash_table_unref(centres->by_id);
}

void cost_centres_define(CostCentres *centres, Cursor *cursor) {
    void *id = as_key(cursor_big_endian(cursor, 4));
    const char *label = cursor_string(cursor);
    const char *module = cursor_string(cursor);
    // The runtime's own centres (rts/Profiling.c), such as GC, are mostly in a module of their
    // name.
    bool is_built_in =
        strcmp(label, module) == 0 || !*module ||
        g_strv_contains((const char *[]){"OVERHEAD_of", "DONT_CARE", "PINNED", NULL}, label);
    Frame frame = {.name = is_built_in ? text_format("[%s]", label)
                                       : text_format("%s.%s", module, label),
                   .module = is_built_in ? NULL : text_new(module),
                   .kind = is_built_in ? FRAME_PSEUDO : FRAME_HASKELL,
                   .quality = NAME_EXACT};
    frame_set_ghc_position(&frame, cursor_string(cursor));
    g_hash_table_insert(centres->by_id, id,
                        (void *)contents_add_named_location(centres->recording, frame));
}

void cost_centres_read_stack(CostCentres *centres, Cursor *cursor, Sample *out) {
    const Location **end = centres->stack + G_N_ELEMENTS(centres->stack);
    const Location **root = end;
    for (uint64_t count = cursor_big_endian(cursor, 1); count > 0; count--) {
        const Location *centre =
            g_hash_table_lookup(centres->by_id, as_key(cursor_big_endian(cursor, 4)));
        if (centre)
            *--root = centre;
    }
    if (root == end && !centres->root)
        centres->root = contents_add_named_location(
            centres->recording,
            (Frame){text_new("[MAIN]"), .kind = FRAME_PSEUDO, .quality = NAME_EXACT});
    if (root == end)
        *--root = centres->root;
    out->stack = root;
    out->depth = (size_t)(end - root);
}
