#include "base/text.h"

Text text_from_bytes(const void *bytes, size_t size) {
    if (size == 0)
        return NULL;
    g_autofree char *valid = g_utf8_make_valid(bytes, (gssize)MIN(size, TEXT_MAX_BYTES));
    if (strlen(valid) > TEXT_MAX_BYTES)
        *g_utf8_find_prev_char(valid, valid + TEXT_MAX_BYTES + 1) = '\0';
    return g_ref_string_new_intern(valid);
}

Text text_new(const char *string) {
    return string ? text_from_bytes(string, strnlen(string, TEXT_MAX_BYTES)) : NULL;
}

Text text_unbracketed(const char *string) {
    size_t size = strlen(string);
    return size > 2 && string[0] == '[' && string[size - 1] == ']'
               ? text_from_bytes(string + 1, size - 2)
               : text_new(string);
}

Text text_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *string = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return text_new(string);
}

Text text_ref(Text text) {
    return text ? g_ref_string_acquire((char *)text) : NULL;
}

void text_unref(Text text) {
    if (text)
        g_ref_string_release((char *)text);
}

void text_destroy(void *text) {
    text_unref(text);
}

void text_replace(Text *slot, Text text) {
    text_unref(*slot);
    *slot = text;
}

// Line separators and direction overrides can rearrange a terminal as escapes do.
static bool rearranges_text(gunichar character) {
    return (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

char *text_printable(const char *string) {
    GString *out = g_string_new(NULL);
    for (const char *at = or_empty(string); *at;) {
        gunichar character = g_utf8_get_char_validated(at, -1);
        if (!g_unichar_validate(character)) {
            g_string_append_printf(out, "\\x%02x", (unsigned char)*at++);
            continue;
        }
        if (character == '\n')
            g_string_append(out, "\\n");
        else if (g_unichar_iscntrl(character))
            g_string_append_printf(out, "\\x%02x", character);
        else if (rearranges_text(character))
            g_string_append_printf(out, "\\u%04x", character);
        else
            g_string_append_unichar(out, character);
        at = g_utf8_next_char(at);
    }
    return g_string_free(out, false);
}

static size_t columns_of_first(const char *at) {
    gunichar character = g_utf8_get_char(at);
    if (g_unichar_iszerowidth(character))
        return 0;
    return g_unichar_iswide(character) ? 2 : 1;
}

size_t text_columns(const char *printable) {
    size_t columns = 0;
    for (const char *at = printable; *at; at = g_utf8_next_char(at))
        columns += columns_of_first(at);
    return columns;
}

char *text_fitted(const char *string, size_t columns) {
    g_autofree char *whole = text_printable(string);
    size_t remaining = text_columns(whole);
    if (remaining <= columns)
        return g_steal_pointer(&whole);
    if (columns < 2)
        return g_strnfill(columns, '.');

    // The end of a qualified name or a path says more than its start.
    size_t head_columns = 0;
    const char *head_end = whole;
    while (head_columns + columns_of_first(head_end) <= (columns - 2) / 3) {
        head_columns += columns_of_first(head_end);
        head_end = g_utf8_next_char(head_end);
    }
    const char *tail = whole;
    for (; remaining > columns - 2 - head_columns; tail = g_utf8_next_char(tail))
        remaining -= columns_of_first(tail);
    return g_strdup_printf("%.*s..%s", (int)(head_end - whole), whole, tail);
}
