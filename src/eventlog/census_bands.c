#include "eventlog/census_bands.h"

#include "names/closure_frame.h"
#include "rts/closure_names.h"

void census_bands_init(CensusBands *bands, Recording *recording) {
    *bands = (CensusBands){recording, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
}

void census_bands_clear(CensusBands *bands) {
    g_hash_table_unref(bands->by_label);
}

// +RTS -hT calls a constructor "unit:Module.Name". A type of -hy may have a colon too, but no unit
// starts with a capital letter or a symbol and goes on to a module.
static Frame frame_of_label(const char *label) {
    const char *colon = strchr(label, ':');
    if (colon && colon > label && g_ascii_isupper(colon[1]) && strchr(colon, '.'))
        return closure_frame(TYPE_CONSTR, label, NULL, NULL);
    return (Frame){text_new(*label ? label : "(no name)"), .kind = FRAME_HASKELL,
                   .quality = NAME_EXACT};
}

const Location *census_bands_find(CensusBands *bands, const char *label) {
    const Location *location = g_hash_table_lookup(bands->by_label, label);
    if (!location) {
        location = contents_add_named_location(bands->recording, frame_of_label(label));
        g_hash_table_insert(bands->by_label, g_strdup(label), (void *)location);
        bands->has_addresses |= g_str_has_prefix(label, "0x");
    }
    return location;
}

// A constructor's table is called "Just_con_info", or "Just_Main_3_con_info" if each use has one.
static char *what_it_is(const char *table, uint32_t type, const char *module) {
    if (!type_is_constructor(type))
        return g_strdup(type_is_thunk(type)      ? "thunk"
                        : type_is_function(type) ? "function"
                                                 : closure_family_name(type));
    g_autofree char *suffix = g_strconcat("_", module, "_", NULL);
    const char *end = g_strrstr(table, suffix);
    end = end ? end : g_strrstr(table, "_con_info");
    g_autofree char *name = g_strndup(table, end ? (size_t)(end - table) : strlen(table));
    return g_strconcat(name, " in", NULL);
}

// Many tables share a label, and their positions are what -hi is for, so those are in the name.
void census_bands_describe(CensusBands *bands, Cursor payload) {
    char label[32];
    g_snprintf(label, sizeof label, "0x%" PRIx64, cursor_big_endian(&payload, 8));
    Location *location = g_hash_table_lookup(bands->by_label, label);
    if (!location)
        return;
    const char *table = cursor_string(&payload);
    uint32_t type = (uint32_t)g_ascii_strtoull(cursor_string(&payload), NULL, 10);
    cursor_string(&payload);
    const char *binding = cursor_string(&payload);
    const char *module = cursor_string(&payload);
    Frame frame = {.module = text_new(module), .kind = FRAME_HASKELL, .quality = NAME_EXACT};
    frame_set_ghc_position(&frame, cursor_string(&payload));
    g_autofree char *what = what_it_is(table, type, module);
    g_autofree char *path = frame_source_position(&frame);
    g_autofree char *position = path ? g_path_get_basename(path) : NULL;
    // An export of ours has the census's own name as the table's.
    frame.name = !g_str_has_suffix(table, "_info") && *table
                     ? text_new(table)
                     : text_format("%s %s%s%s%s%s%s", what, module, *binding ? "." : "", binding,
                                   position ? " (" : "", or_empty(position), position ? ")" : "");
    frame_clear(location->frames);
    *location->frames = frame;
}
