#include "names/recovery/recovered_names.h"

// The last byte changes with the encoding, and when matching improves.
#define MAGIC "GSpyNam\4"
#define LARGEST_PADDING 15

struct NameList {
    GArray *symbols;
    GArray *spans[2]; // certain, and guessed
    GStringChunk *strings;
};

NameList *name_list_create(void) {
    NameList *list = g_new(NameList, 1);
    *list = (NameList){g_array_new(false, false, sizeof(Symbol)),
                       {g_array_new(false, false, sizeof(ModuleSpan)),
                        g_array_new(false, false, sizeof(ModuleSpan))},
                       g_string_chunk_new(4 * KIB)};
    return list;
}

void name_list_destroy(NameList *list) {
    if (!list)
        return;
    g_array_unref(list->symbols);
    g_array_unref(list->spans[false]);
    g_array_unref(list->spans[true]);
    g_string_chunk_free(list->strings);
    g_free(list);
}

void name_list_add_symbol(NameList *list, Symbol symbol) {
    g_array_append_val(list->symbols, symbol);
}

void name_list_fill_gaps(NameList *list, const GArray *symbols) {
    symbols_sort(list->symbols);
    g_autoptr(GArray) missing = g_array_new(false, false, sizeof(Symbol));
    for (guint i = 0; i < symbols->len; i++) {
        const Symbol *symbol = &g_array_index(symbols, Symbol, i);
        const Symbol *below = symbols_at_or_below(list->symbols, symbol->address);
        if (!below || symbol->address - below->address >= MAX(below->size, 1))
            g_array_append_vals(missing, symbol, 1);
    }
    g_array_append_vals(list->symbols, missing->data, missing->len);
}

void name_list_add_module(NameList *list, Extent code, const char *unit, const char *module,
                          bool is_guess) {
    ModuleSpan span = {code, g_string_chunk_insert_const(list->strings, or_empty(unit)),
                       g_string_chunk_insert_const(list->strings, module)};
    GArray *spans = list->spans[is_guess];
    ModuleSpan *last = spans->len ? &g_array_index(spans, ModuleSpan, spans->len - 1) : NULL;
    if (last && last->unit == span.unit && last->module == span.module &&
        code.start - last->code.end <= LARGEST_PADDING)
        last->code.end = code.end;
    else
        g_array_append_val(spans, span);
}

static void append_spans(GByteArray *out, GArray *spans) {
    append_varint(out, spans->len);
    for (guint i = 0; i < spans->len; i++) {
        const ModuleSpan *span = &g_array_index(spans, ModuleSpan, i);
        append_varint(out, span->code.start);
        append_varint(out, span->code.end - span->code.start);
        append_terminated(out, span->unit);
        append_terminated(out, span->module);
    }
}

GBytes *name_list_encode(NameList *list, uint64_t sources) {
    GByteArray *out = g_byte_array_new();
    append_bytes(out, MAGIC, strlen(MAGIC));
    append_varint(out, sources);
    symbols_sort(list->symbols);
    append_varint(out, list->symbols->len);
    for (guint i = 0; i < list->symbols->len; i++) {
        const Symbol *symbol = &g_array_index(list->symbols, Symbol, i);
        append_varint(out, symbol->address);
        append_varint(out, symbol->size);
        append_terminated(out, symbol->name);
    }
    append_spans(out, list->spans[false]);
    append_spans(out, list->spans[true]);
    return g_byte_array_free_to_bytes(out);
}

static GArray *read_symbols(Cursor *cursor) {
    GArray *symbols = g_array_new(false, false, sizeof(Symbol));
    uint64_t last = 0;
    for (uint64_t count = cursor_varint(cursor); count > 0 && !cursor->failed; count--) {
        Symbol symbol = {cursor_varint(cursor)};
        symbol.size = (uint32_t)cursor_varint(cursor);
        symbol.name = cursor_string(cursor);
        cursor->failed |= symbol.address < last;
        last = symbol.address;
        g_array_append_val(symbols, symbol);
    }
    return symbols;
}

static GArray *read_spans(Cursor *cursor) {
    GArray *spans = g_array_new(false, false, sizeof(ModuleSpan));
    for (uint64_t count = cursor_varint(cursor); count > 0 && !cursor->failed; count--) {
        ModuleSpan span = {{cursor_varint(cursor)}};
        span.code.end = span.code.start + cursor_varint(cursor);
        span.unit = cursor_string(cursor);
        span.module = cursor_string(cursor);
        g_array_append_val(spans, span);
    }
    g_array_sort(spans, compare_leading_key);
    return spans;
}

RecoveredNames *recovered_names_decode(GBytes *encoded) {
    Bytes bytes;
    bytes.data = g_bytes_get_data(encoded, &bytes.size);
    Cursor cursor = cursor_over(bytes);
    Bytes magic = cursor_bytes(&cursor, strlen(MAGIC));
    if (cursor.failed || memcmp(magic.data, MAGIC, magic.size) != 0)
        return NULL;
    g_autoptr(RecoveredNames) names = g_new(RecoveredNames, 1);
    names->encoded = g_bytes_ref(encoded);
    names->sources = cursor_varint(&cursor);
    names->symbols = read_symbols(&cursor);
    names->modules = read_spans(&cursor);
    names->guesses = read_spans(&cursor);
    return cursor.failed || cursor.remaining > 0 ? NULL : g_steal_pointer(&names);
}

void recovered_names_destroy(RecoveredNames *names) {
    if (!names)
        return;
    g_array_unref(names->symbols);
    g_array_unref(names->modules);
    g_array_unref(names->guesses);
    g_bytes_unref(names->encoded);
    g_free(names);
}
