#include "view/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#define NARROWEST 40
#define UNLIMITED 100000
#define SHORTEST_NOTE 12

size_t terminal_columns(void) {
    struct winsize window;
    size_t columns = g_ascii_strtoull(or_empty(g_getenv("COLUMNS")), NULL, 10);
    if (columns == 0 && ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0)
        columns = window.ws_col;
    return columns ? CLAMP(columns, NARROWEST, UNLIMITED) : UNLIMITED;
}

static bool terminal_has_colour(void) {
    return isatty(STDOUT_FILENO) && !*or_empty(g_getenv("NO_COLOR")) &&
           g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

static void put_styled(Style style, const char *printable) {
    static const char *const codes[] = {NULL, "1", "2", "31", "36"};
    if (codes[style] && terminal_has_colour())
        printf("\033[%sm%s\033[0m", codes[style], printable);
    else
        fputs(printable, stdout);
}

#define FORMATTED(variable, format)                                                                \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    g_autofree char *unchecked = g_strdup_vprintf(format, arguments);                              \
    va_end(arguments);                                                                             \
    g_autofree char *variable = text_printable(unchecked)

void print_styled(Style style, const char *format, ...) {
    FORMATTED(text, format);
    put_styled(style, text);
}

void print_line(Style style, const char *format, ...) {
    FORMATTED(text, format);
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    g_autoptr(GString) folded = g_string_new(NULL);
    size_t columns = terminal_columns();
    size_t used = 0;
    for (char **word = words; *word; word++) {
        g_autofree char *fitted = text_fitted(*word, columns - 2);
        bool wraps = word > words && used + 1 + text_columns(fitted) > columns;
        const char *gap = wraps ? "\n  " : word > words ? " " : "";
        used = (wraps ? 2 : used + strlen(gap)) + text_columns(fitted);
        g_string_append_printf(folded, "%s%s", gap, fitted);
    }
    put_styled(style, folded->str);
    putchar('\n');
}

void print_heading(const char *format, ...) {
    FORMATTED(text, format);
    screen_section();
    putchar('\n');
    print_line(STYLE_HEADING, "%s", text);
}

void print_name(size_t used, const char *name, const char *note) {
    size_t columns = terminal_columns();
    size_t room = columns > used + 8 ? columns - used : 8;
    g_autofree char *fitted = text_fitted(name, room);
    fputs(fitted, stdout);
    room -= MIN(room, text_columns(fitted) + 2);
    if (note && room >= MIN(SHORTEST_NOTE, strlen(note))) {
        g_autofree char *fitted_note = text_fitted(note, room);
        fputs("  ", stdout);
        put_styled(STYLE_FAINT, fitted_note);
    }
    putchar('\n');
}
