#include "export/flame_graph.h"

#include "export/formats.h"
#include "export/page/pruning.h"
#include "profile/amounts.h"

#include <math.h>

#define WIDTH 1200.0
#define MARGIN 10.0
#define HEADING_HEIGHT 36
#define ROW_HEIGHT 17
#define CHARACTER_WIDTH 6.7
#define NARROWEST_BOX 0.2
#define MAX_ROWS 2000
// A box takes about 150 bytes, and a browser is slow to draw many.
#define MAX_BOXES 25000

typedef struct {
    const CallTree *tree;
    const uint64_t *before;
    WeightUnit unit;
    FILE *out; // NULL while measuring
    double scale;
    size_t rows;
    size_t boxes;
    bool is_cut;        // a box that is wide enough is left out
    const bool *chosen; // by node; NULL for all
    double next_x[MAX_ROWS + 1];
} Picture;

static char *escaped(const char *text, size_t columns) {
    g_autofree char *printable = text_fitted(text, columns);
    g_autoptr(GString) clean = g_string_new(printable);
    g_string_replace(clean, "\xef\xbf\xbe", "?", 0); // XML allows neither U+FFFE nor U+FFFF
    g_string_replace(clean, "\xef\xbf\xbf", "?", 0);
    return g_markup_escape_text(clean->str, -1);
}

static char *colour_of(const Picture *picture, uint32_t index) {
    const Frame *frame = call_tree_frame(picture->tree, index);
    if (picture->before) {
        double now = (double)call_tree_node(picture->tree, index)->total;
        double then = (double)picture->before[index];
        double change = (now - then) / MAX(MAX(now, then), 1);
        return g_strdup_printf("hsl(%d,85%%,%.0f%%)", change > 0 ? 5 : 215, 95 - 33 * fabs(change));
    }
    static const int hues[FRAME_KIND_COUNT] = {0, 130, 270, 205, 0};
    guint variety = g_str_hash(or_empty(frame->package));
    int hue = frame->kind == FRAME_HASKELL ? 5 + (int)(variety % 50) : hues[frame->kind];
    return g_strdup_printf("hsl(%d,%d%%,%u%%)", hue, frame->kind == FRAME_PSEUDO ? 0 : 70,
                           68 + g_str_hash(frame->name) % 12);
}

static void draw(const Picture *picture, uint32_t index, double x, double width, size_t depth) {
    const Frame *frame = call_tree_frame(picture->tree, index);
    uint64_t total = call_tree_node(picture->tree, index)->total;
    size_t y = HEADING_HEIGHT + (picture->rows - 1 - depth) * ROW_HEIGHT;
    g_autofree char *name = escaped(frame->name, TEXT_MAX_BYTES);
    g_autofree char *colour = colour_of(picture, index);
    fprintf(picture->out, "<g%s><title>%s%s%s, %.2f%%",
            frame->is_inferred ? " class=\"inferred\"" : "", name,
            frame->is_inferred ? " (inferred): at least " : ": ",
            spell_weight(total, picture->unit).text,
            percent_of(total, call_tree_node(picture->tree, ROOT_NODE)->total));
    if (picture->before)
        fprintf(picture->out, ", was %s", spell_weight(picture->before[index], picture->unit).text);
    fprintf(picture->out,
            "</title><rect x=\"%.2f\" y=\"%zu\" width=\"%.2f\" height=\"%d\" fill=\"%s\"/>", x, y,
            width, ROW_HEIGHT - 1, colour);
    if (width > 5 * CHARACTER_WIDTH) {
        g_autofree char *label = escaped(frame->name, (size_t)(width / CHARACTER_WIDTH) - 1);
        fprintf(picture->out, "<text x=\"%.2f\" y=\"%zu\">%s</text>", x + 3, y + ROW_HEIGHT - 5,
                label);
    }
    fputs("</g>\n", picture->out);
}

static bool enter(void *context, uint32_t index, size_t depth) {
    Picture *picture = context;
    double width = (double)call_tree_node(picture->tree, index)->total * picture->scale;
    double x = picture->next_x[depth];
    picture->next_x[depth] += width;
    if (width < NARROWEST_BOX)
        return false;
    if (depth == MAX_ROWS || (picture->chosen && !picture->chosen[index])) {
        picture->is_cut = true;
        return false;
    }
    picture->boxes++;
    picture->next_x[depth + 1] = x;
    if (picture->out)
        draw(picture, index, x, width, depth);
    else
        picture->rows = MAX(picture->rows, depth + 1);
    return true;
}

void flame_graph_write(const CallTree *tree, const uint64_t *before, const char *title,
                       WeightUnit unit, FILE *out) {
    uint64_t total = call_tree_node(tree, ROOT_NODE)->total;
    Picture picture = {tree, before, unit, .scale = (WIDTH - 2 * MARGIN) / (double)MAX(total, 1)};
    call_tree_visit(tree, (TreeVisitor){&picture, enter});
    g_autofree bool *chosen =
        picture.boxes > MAX_BOXES ? pruning_choose_nodes(tree, MAX_BOXES) : NULL;
    if (chosen) {
        picture.chosen = chosen;
        picture.rows = 0;
        call_tree_visit(tree, (TreeVisitor){&picture, enter});
    }
    size_t height = HEADING_HEIGHT + picture.rows * ROW_HEIGHT + (size_t)MARGIN;
    g_autofree char *heading = escaped(title, 120);
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 %.0f %zu\" "
            "font-family=\"monospace\" font-size=\"11\">\n"
            "<style>rect{stroke:white;stroke-width:.3}.inferred{font-style:italic}.inferred "
            "rect{opacity:.6}g:hover "
            "rect{stroke:black;stroke-width:1}</style>\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n"
            "<text x=\"%.0f\" y=\"22\" font-size=\"14\">%s (%s)</text>\n",
            WIDTH, height, MARGIN, heading, spell_weight(total, unit).text);
    if (picture.is_cut)
        fprintf(out,
                "<text x=\"%.0f\" y=\"33\">To keep this picture small, deep stacks are drawn only "
                "in part. 'ghc-spy report' counts every frame.</text>\n",
                MARGIN);
    picture.out = out;
    picture.next_x[0] = MARGIN;
    call_tree_visit(tree, (TreeVisitor){&picture, enter});
    fputs("</svg>\n", out);
}

bool export_svg(const Source *source, const ExportOptions *options, FILE *out, GError **error) {
    g_autoptr(CallTree) tree = source_tree_bounded(source, MERGE_BY_FUNCTION);
    flame_graph_write(tree, NULL, or_empty(source->recording->info.target),
                      source_event(source)->unit, out);
    return true;
}
