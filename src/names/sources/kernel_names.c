#include "names/sources/kernel_names.h"

#include "binary/symbols.h"

#include <stdio.h>

// kallsyms has no sizes; past this, an address is in code that it does not list.
#define LONGEST_KERNEL_FUNCTION (128 * KIB)

struct KernelNames {
    GArray *symbols;
    GStringChunk *strings;
};

// A line reads "address type name", and then a module in brackets.
static void add_line(KernelNames *names, char *line) {
    char *rest;
    uint64_t address = g_ascii_strtoull(line, &rest, 16);
    if (address == 0 || strlen(rest) < 4 || !strchr("tTwW", rest[1]))
        return;
    char *name = rest + 3;
    name[strcspn(name, "\t\n.")] = '\0';
    if (g_str_has_prefix(name, "__pfx_"))
        return;
    Symbol symbol = {
        .address = address,
        .name = g_string_chunk_insert(names->strings, name),
        .rank = (uint16_t)((size_t)g_str_has_suffix(name, "text_start") + strspn(name, "_"))};
    g_array_append_val(names->symbols, symbol);
}

KernelNames *kernel_names_read(const char *kallsyms_path) {
    KernelNames *names = g_new(KernelNames, 1);
    *names = (KernelNames){g_array_new(false, false, sizeof(Symbol)), g_string_chunk_new(64 * KIB)};
    FILE *file = fopen(kallsyms_path, "re");
    if (!file)
        return names;
    char line[1024];
    while (fgets(line, sizeof line, file))
        add_line(names, line);
    fclose(file);
    symbols_sort(names->symbols);
    return names;
}

void kernel_names_destroy(KernelNames *names) {
    if (!names)
        return;
    g_array_unref(names->symbols);
    g_string_chunk_free(names->strings);
    g_free(names);
}

bool kernel_names_available(const KernelNames *names) {
    return names->symbols->len > 0;
}

void kernel_name(const KernelNames *names, uint64_t address, Location *location) {
    const Symbol *symbol = symbols_at_or_below(names->symbols, address);
    bool known = symbol && address - symbol->address < LONGEST_KERNEL_FUNCTION;
    Frame frame = {
        .name = text_new(known ? symbol->name : "[kernel]"),
        .module = text_new("[kernel]"),
        .package = text_new("[kernel]"),
        .kind = FRAME_KERNEL,
        .quality = known ? NAME_EXACT : NAME_UNKNOWN,
    };
    g_autoptr(GArray) frames = frames_create();
    g_array_append_val(frames, frame);
    location->offset = known ? address - symbol->address : 0;
    location_set_frames(location, frames);
}
