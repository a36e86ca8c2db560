#include "view/screen.h"

#include "base/containers.h"
#include "base/text.h"

#include <math.h>
#include <stdio.h>

// Pieces of equal worth are dropped together.
typedef struct {
    size_t start;
    double worth;
} Piece;

// There is one standard output, and so one screen.
static struct {
    FILE *terminal; // NULL unless it is open
    char *text;
    size_t size;
    GArray *pieces;
    double worth;
    double section_worth;
    unsigned rows;
} screen;

static void start_piece(double worth) {
    if (!screen.terminal)
        return;
    fflush(stdout);
    g_array_append_vals(screen.pieces, (&(Piece){screen.size, worth}), 1);
}

void screen_open(void) {
    FILE *held = open_memstream(&screen.text, &screen.size);
    if (!held)
        return;
    screen.terminal = stdout;
    stdout = held;
    screen.pieces = ARRAY_OF(Piece, NULL);
    screen_keep();
}

void screen_keep(void) {
    screen_set_worth(INFINITY);
    screen_section();
}

void screen_set_worth(double worth) {
    screen.worth = worth;
}

// Of two sections with the same worth, the earlier has a hair more.
void screen_section(void) {
    screen.section_worth = screen.worth * (1 - 1e-9 * (screen.terminal ? screen.pieces->len : 0));
    screen.rows = 0;
    start_piece(screen.section_worth);
}

void screen_ranked_row(unsigned rank) {
    start_piece(screen.section_worth / rank);
}

void screen_row(void) {
    screen_ranked_row(++screen.rows);
}

void screen_notes(void) {
    start_piece(screen.section_worth);
}

static char *text_of(guint index) {
    const Piece *piece = &g_array_index(screen.pieces, Piece, index);
    size_t end = index + 1 < screen.pieces->len ? piece[1].start : screen.size;
    return g_strndup(screen.text + piece->start, end - piece->start);
}

// Text with colours is on a terminal, and has been folded to fit that.
static size_t count_lines(const char *text) {
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    size_t count = 0;
    for (char **line = lines; *line && line[1]; line++)
        count += strchr(*line, '\033') ? 1 : (MAX(text_columns(*line), 1) - 1) / SCREEN_COLUMNS + 1;
    return count;
}

// The greatest worth that must go for the rest to fit, or 0.
static double worth_to_drop(void) {
    g_autofree size_t *lines = g_new(size_t, screen.pieces->len);
    for (guint i = 0; i < screen.pieces->len; i++) {
        g_autofree char *text = text_of(i);
        lines[i] = count_lines(text);
    }
    for (double dropped = 0;;) {
        size_t count = 0;
        double least = INFINITY;
        for (guint i = 0; i < screen.pieces->len; i++) {
            double worth = g_array_index(screen.pieces, Piece, i).worth;
            count += worth > dropped ? lines[i] : 0;
            least = worth > dropped ? MIN(least, worth) : least;
        }
        if (count <= SCREEN_LINES || isinf(least))
            return dropped;
        dropped = least;
    }
}

void screen_close(void) {
    if (!screen.terminal)
        return;
    fclose(stdout);
    stdout = g_steal_pointer(&screen.terminal);
    double dropped = worth_to_drop();
    for (guint i = 0; i < screen.pieces->len; i++) {
        g_autofree char *text = text_of(i);
        if (g_array_index(screen.pieces, Piece, i).worth > dropped)
            fputs(text, stdout);
    }
    g_array_unref(screen.pieces);
    free(screen.text);
}
