// Text that came from a target or a recording, made safe to keep and to show.
#pragma once

#include "base/base.h"

#define TEXT_MAX_BYTES 4096

// Valid UTF-8 of at most TEXT_MAX_BYTES, interned and counted: equal texts are equal pointers.
// NULL is the empty text. For the main thread only.
typedef const char *Text;

Text text_new(const char *string);
Text text_from_bytes(const void *bytes, size_t size);
Text text_format(const char *format, ...) G_GNUC_PRINTF(1, 2);
// "waiting: MVar" for "[waiting: MVar]". Any text that has no such brackets stays as it is.
Text text_unbracketed(const char *string);
Text text_ref(Text text);
void text_unref(Text text);
// Releases what `slot` held, and takes over the reference `text`.
void text_replace(Text *slot, Text text);
// As a GDestroyNotify.
void text_destroy(void *text);
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(Text, text_unref, NULL)

static inline const char *or_empty(const char *string) {
    return string ? string : "";
}

// One line for a terminal: control characters and invalid bytes become escapes such as \x1b.
char *text_printable(const char *string);
// Printable, and cut in the middle to at most `columns` terminal cells.
char *text_fitted(const char *string, size_t columns);
size_t text_columns(const char *printable);
