#include "profile/totals.h"

#include "profile/selection.h"

#define NO_ROW UINT32_MAX
#define CANDIDATES_SHOWN 5

typedef enum { COUNT_NODES, COUNT_CALLERS, COUNT_CALLEES } Tally;

typedef struct {
    const CallTree *tree;
    Tally tally;
    const char *subject;
    GArray *rows;
    uint32_t *row_of_function;
    uint32_t *open_nodes;    // by row: how many nodes on the current path count towards it
    uint32_t *open_observed; // and how many of those are not inferred
} Counter;

const char *totals_key_name(TotalsKey key) {
    static const char *const names[] = {"function", "module", "package", "owner"};
    return names[key];
}

// A frame such as [GC] is not code and so in no module. It gets a row under its own name.
static const char *name_under(const Function *function, TotalsKey key) {
    const Frame *frame = &function->frame;
    const Text names[] = {frame->name, frame->module, frame->package, function->owner};
    return names[key] ? names[key] : frame->kind == FRAME_PSEUDO ? frame->name : "(unknown)";
}

static void assign_rows(Counter *counter, TotalsKey key) {
    g_autoptr(GHashTable) rows_by_name = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0; i < counter->tree->functions->len; i++) {
        const Frame *frame = call_tree_function(counter->tree, i);
        // A process may have the name of a package, but is not one.
        if (key != BY_FUNCTION && frame_is_group(frame)) {
            counter->row_of_function[i] = NO_ROW;
            continue;
        }
        TotalsRow row = {name_under(counter->tree->functions->pdata[i], key),
                         key == BY_FUNCTION ? frame : NULL};
        // The kernel may have a function of the same name as the program.
        void *identity =
            as_key((uintptr_t)row.name + (key == BY_FUNCTION && frame->kind == FRAME_KERNEL));
        if (table_number(rows_by_name, identity, &counter->row_of_function[i]))
            g_array_append_val(counter->rows, row);
        else if (key == BY_FUNCTION && !frame->is_inferred)
            g_array_index(counter->rows, TotalsRow, counter->row_of_function[i]).frame = frame;
    }
}

static uint32_t row_counting(const Counter *counter, uint32_t index) {
    const CallNode *node = call_tree_node(counter->tree, index);
    uint32_t own = counter->row_of_function[node->function];
    if (counter->tally == COUNT_NODES)
        return own;
    if (node->parent == ROOT_NODE)
        return NO_ROW;
    uint32_t parent =
        counter->row_of_function[call_tree_node(counter->tree, node->parent)->function];
    uint32_t subject = counter->tally == COUNT_CALLERS ? own : parent;
    if (own == parent || own == NO_ROW || parent == NO_ROW ||
        g_array_index(counter->rows, TotalsRow, subject).name != counter->subject)
        return NO_ROW;
    return counter->tally == COUNT_CALLERS ? parent : own;
}

// A call is inferred if either end of it is.
static bool is_observed(const Counter *counter, uint32_t index) {
    return !call_tree_frame(counter->tree, index)->is_inferred &&
           (counter->tally == COUNT_NODES ||
            !call_tree_frame(counter->tree, call_tree_node(counter->tree, index)->parent)
                 ->is_inferred);
}

static bool enter(void *context, uint32_t index, size_t depth) {
    Counter *counter = context;
    uint32_t row = row_counting(counter, index);
    if (row == NO_ROW)
        return true;
    const CallNode *node = call_tree_node(counter->tree, index);
    TotalsRow *totals = &g_array_index(counter->rows, TotalsRow, row);
    totals->self += node->self;
    if (counter->open_nodes[row]++ == 0) {
        totals->total += node->total;
        totals->inferred += node->total;
    }
    if (is_observed(counter, index) && counter->open_observed[row]++ == 0)
        totals->inferred -= node->total;
    return true;
}

static void leave(void *context, uint32_t index) {
    Counter *counter = context;
    uint32_t row = row_counting(counter, index);
    if (row == NO_ROW)
        return;
    counter->open_nodes[row]--;
    counter->open_observed[row] -= is_observed(counter, index);
}

static int compare_totals(const void *left, const void *right) {
    const TotalsRow *a = left;
    const TotalsRow *b = right;
    return a->total != b->total ? COMPARE(b->total, a->total) : strcmp(a->name, b->name);
}

static int compare_selves(const void *left, const void *right) {
    const TotalsRow *a = left;
    const TotalsRow *b = right;
    return a->self != b->self ? COMPARE(b->self, a->self) : compare_totals(a, b);
}

static GArray *count(const CallTree *tree, TotalsKey key, Tally tally, const char *subject) {
    g_autofree uint32_t *row_of_function = g_new0(uint32_t, tree->functions->len + 1);
    g_autofree uint32_t *open_nodes = g_new0(uint32_t, tree->functions->len + 1);
    g_autofree uint32_t *open_observed = g_new0(uint32_t, tree->functions->len + 1);
    Counter counter = {tree,
                       tally,
                       subject,
                       g_array_new(false, false, sizeof(TotalsRow)),
                       row_of_function,
                       open_nodes,
                       open_observed};
    assign_rows(&counter, key);
    call_tree_visit(tree, (TreeVisitor){&counter, enter, leave});
    for (guint i = counter.rows->len; i-- > 0;) {
        if (g_array_index(counter.rows, TotalsRow, i).total == 0)
            g_array_remove_index_fast(counter.rows, i);
    }
    g_array_sort(counter.rows, tally == COUNT_NODES ? compare_selves : compare_totals);
    return counter.rows;
}

GArray *totals_by(const CallTree *tree, TotalsKey key) {
    return count(tree, key, COUNT_NODES, NULL);
}

GArray *totals_callers(const CallTree *tree, TotalsKey key, const char *name) {
    return count(tree, key, COUNT_CALLERS, name);
}

GArray *totals_callees(const CallTree *tree, TotalsKey key, const char *name) {
    return count(tree, key, COUNT_CALLEES, name);
}

void totals_sort_by_total(GArray *rows) {
    g_array_sort(rows, compare_totals);
}

static bool matches(const char *name, const char *wanted, int looseness) {
    if (looseness == 0)
        return strcmp(name, wanted) == 0;
    if (looseness == 1)
        return g_str_has_suffix(name, wanted) && name[strlen(name) - strlen(wanted) - 1] == '.';
    return strstr(name, wanted);
}

const TotalsRow *totals_find_function(const GArray *rows, const char *wanted, GError **error) {
    for (int looseness = 0; looseness < 3; looseness++) {
        const TotalsRow *found = NULL;
        size_t count = 0;
        g_autoptr(GString) candidates = g_string_new(NULL);
        FOR_EACH_ELEMENT (const TotalsRow, row, rows) {
            if (!matches(row->name, wanted, looseness))
                continue;
            found = found ? found : row;
            if (++count <= CANDIDATES_SHOWN)
                g_string_append_printf(candidates, "%s'%s'", count > 1 ? ", " : "", row->name);
        }
        if (count == 1 || (count > 1 && looseness == 0))
            return found;
        if (count > 1) {
            fail(error, "%zu functions match '%s'; name one, such as %s", count, wanted,
                 candidates->str);
            return NULL;
        }
    }
    fail(error, "no sample has a function called '%s'; 'ghc-spy report --by function' lists them",
         wanted);
    return NULL;
}
