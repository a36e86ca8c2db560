// Text on standard output that fits the terminal, in colour only where that is wanted.
#pragma once

#include "base/text.h"
#include "view/screen.h"

#include <stdio.h>

// A very large number when the output is not a terminal and COLUMNS is not set.
size_t terminal_columns(void);

typedef enum { STYLE_PLAIN, STYLE_HEADING, STYLE_FAINT, STYLE_HOT, STYLE_COOL } Style;

// Whatever the arguments hold stays text.
void print_styled(Style style, const char *format, ...) G_GNUC_PRINTF(2, 3);
// A whole line, which is folded at spaces to fit.
void print_line(Style style, const char *format, ...) G_GNUC_PRINTF(2, 3);
// A blank line and then a heading, which begins a section of the screen.
void print_heading(const char *format, ...) G_GNUC_PRINTF(1, 2);
// Ends a line of which `used` columns are taken: `name`, and `note`, if there is room, faintly.
void print_name(size_t used, const char *name, const char *note);
