#include "names/sources/ipe_names.h"

#include "names/spelling.h"

// Spans read "23:28", "31:12-52" or "(19,1)-(20,55)".
static void set_position(const IpeEntry *entry, Frame *frame) {
    char *rest;
    text_replace(&frame->source, text_from_bytes(entry->file.data, entry->file.size));
    frame->line = (uint32_t)g_ascii_strtoull(entry->span + (*entry->span == '('), &rest, 10);
    frame->column = *rest ? (uint32_t)g_ascii_strtoull(rest + 1, NULL, 10) : 0;
}

// Inlined code carries a label from another file, and so from another module.
static char *defining_module(const IpeMap *map, const IpeEntry *entry, const char *file) {
    g_autofree char *by_file = file ? module_of_source_file(file) : NULL;
    if (!by_file || g_str_has_suffix(by_file, entry->module))
        return g_strdup(entry->module);
    for (const char *part = by_file; part; part = strchr(part, '.')) {
        part += *part == '.';
        if (ipe_map_has_module(map, part))
            return g_strdup(part);
    }
    // A main module may be in any file.
    bool is_library = strchr(by_file, '.') && strcmp(entry->module, "Main") != 0;
    return is_library ? g_steal_pointer(&by_file) : g_strdup(entry->module);
}

void ipe_name(const IpeMap *map, uint64_t address, uint64_t procedure, Frame *frame) {
    IpeEntry entry;
    if ((!ipe_map_find(map, address, &entry) || !*entry.label) &&
        !ipe_map_find(map, procedure, &entry))
        return;
    set_position(&entry, frame);
    g_autofree char *module = defining_module(map, &entry, frame->source);
    g_autofree char *binding = spell_info_table(entry.label, entry.table_name);
    frame_name_haskell(frame, module, binding);
    if (*entry.unit && strcmp(module, entry.module) == 0)
        text_replace(&frame->package, spell_package(entry.unit));
    else if (strcmp(module, "Main") == 0)
        text_replace(&frame->package, spell_package(NULL));
}
