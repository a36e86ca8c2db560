#include "view/heap/holders_view.h"

#include "profile/amounts.h"
#include "profile/heap_topics.h"
#include "view/terminal.h"

#define FIGURE_COLUMNS 17
#define DEEPEST_INDENT 8
#define JOINED_PERCENT 85 // a child that has this much of its parent goes on the parent's line
#define LONGEST_PATH 200  // a real one is shorter, and the tree is walked by recursion

struct Holder {
    Text name;
    uint64_t bytes; // with all below it
    uint64_t own_objects;
    GHashTable *by_name; // its children
    GPtrArray *children; // the same, largest first, once it is printed
};

Holder *holders_create(void) {
    Holder *holder = g_new0(Holder, 1);
    holder->by_name = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)holders_destroy);
    return holder;
}

void holders_destroy(Holder *top) {
    g_hash_table_unref(top->by_name);
    g_clear_pointer(&top->children, g_ptr_array_unref);
    text_unref(top->name);
    g_free(top);
}

void holders_add(Holder *top, const GPtrArray *path, uint64_t bytes, uint64_t objects) {
    Holder *at = top;
    at->bytes += bytes;
    for (guint i = 0; i < MIN(path->len, LONGEST_PATH); i++) {
        Holder *child = g_hash_table_lookup(at->by_name, path->pdata[i]);
        if (!child) {
            child = holders_create();
            child->name = text_ref(path->pdata[i]);
            g_hash_table_insert(at->by_name, path->pdata[i], child);
        }
        at = child;
        at->bytes += bytes;
    }
    at->own_objects += objects;
}

static int compare_holders(const void *left, const void *right) {
    const Holder *a = *(Holder *const *)left;
    const Holder *b = *(Holder *const *)right;
    return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes) : g_strcmp0(a->name, b->name);
}

typedef struct {
    uint64_t total;
    uint64_t smallest; // the bytes of a holder that is worth showing
    bool is_silent;
    size_t lines;
} TreePrinter;

static Holder *shown_child(const TreePrinter *printer, Holder *parent, guint index) {
    if (!parent->children)
        parent->children = table_sorted_values(parent->by_name, compare_holders);
    Holder *child = index < parent->children->len ? parent->children->pdata[index] : NULL;
    return child && child->bytes >= printer->smallest ? child : NULL;
}

static bool is_field(const Holder *step) {
    return g_str_has_prefix(or_empty(step->name), HEAP_FIELD_PREFIX);
}

// A path is broken only between its names, and goes on under its own start.
static void print_step(const Holder *step, bool is_first, size_t indent, size_t *used) {
    size_t columns = MAX(terminal_columns(), indent + 40);
    g_autofree char *name = text_fitted(or_empty(step->name), columns - indent - 18);
    g_autofree char *count = step->own_objects > 1
                                 ? g_strdup_printf(" x%s", spell_count(step->own_objects).text)
                                 : g_strdup("");
    size_t width = text_columns(name) + strlen(count);
    if (!is_first && *used + 3 + width > columns) {
        printf("\n%*s", (int)indent + 1, "");
        *used = indent + 1;
    }
    print_styled(STYLE_FAINT, "%s", is_first ? "" : " > ");
    print_styled(is_field(step) ? STYLE_FAINT : STYLE_PLAIN, "%s", name);
    print_styled(STYLE_FAINT, "%s", count);
    *used += width + (is_first ? 0 : 3);
}

static void print_branch(TreePrinter *printer, Holder *first, size_t depth) {
    size_t indent = FIGURE_COLUMNS + 2 * MIN(depth, DEEPEST_INDENT);
    size_t used = indent;
    printer->lines++;
    if (!printer->is_silent) {
        screen_row();
        printf("%9s %5.1f%% %*s", spell_bytes(first->bytes).text,
               percent_of(first->bytes, printer->total), (int)(indent - FIGURE_COLUMNS), "");
    }
    Holder *last = NULL;
    for (Holder *step = first; step;) {
        if (!printer->is_silent)
            print_step(step, !last, indent, &used);
        last = step;
        step = shown_child(printer, last, 1) ? NULL : shown_child(printer, last, 0);
        step = step && (is_field(last) || percent_of(step->bytes, first->bytes) >= JOINED_PERCENT)
                   ? step
                   : NULL;
    }
    if (!printer->is_silent)
        putchar('\n');
    for (guint i = 0; shown_child(printer, last, i); i++)
        print_branch(printer, shown_child(printer, last, i), depth + 1);
}

static size_t print_tree(TreePrinter *printer, Holder *top) {
    printer->lines = 0;
    for (guint i = 0; shown_child(printer, top, i); i++)
        print_branch(printer, shown_child(printer, top, i), 0);
    return printer->lines;
}

// Shows as much as fits, by leaving out ever larger holders.
void holders_print(Holder *top, const char *manner, uint64_t limit) {
    TreePrinter printer = {top->bytes, limit ? 1 : top->bytes / 100 + 1, true};
    while (print_tree(&printer, top) > (limit ? limit : HOLDER_LINES) &&
           printer.smallest < UINT64_MAX / 2)
        printer.smallest += printer.smallest / 8 + 1;
    print_heading("Who holds it%s", manner);
    printer.is_silent = false;
    print_tree(&printer, top);
}

void holders_print_kind(const char *name, uint64_t bytes, uint64_t total, uint64_t objects,
                        const char *note) {
    screen_row();
    int used = printf("%9s %5.1f%% %11s  ", spell_bytes(bytes).text, percent_of(bytes, total),
                      objects ? spell_count(objects).text : "");
    print_name((size_t)used, name, note);
}

void holders_print_rest(uint64_t bytes, uint64_t total, uint64_t kinds) {
    if (kinds == 0)
        return;
    print_styled(STYLE_FAINT, "%9s %5.1f%% %11s  %s more", spell_bytes(bytes).text,
                 percent_of(bytes, total), "", spell_count(kinds).text);
    putchar('\n');
}
