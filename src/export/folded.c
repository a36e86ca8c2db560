// One "root;...;leaf VALUE" line for each stack.
#include "export/formats.h"

typedef struct {
    const CallTree *tree;
    const EventInfo *event;
    FILE *out;
    GPtrArray *names; // by function
    GString *line;
    GArray *lengths; // of the line before each open frame
} FoldedWriter;

// The format has no escapes.
static char *folded_name(const Frame *frame) {
    g_auto(Text) name = frame_marked_name(frame);
    g_autofree char *printable = text_printable(name);
    return g_strconcat(g_strdelimit(printable, ";", ':'), frame->kind == FRAME_KERNEL ? "_[k]" : "",
                       NULL);
}

// Time is given as a count of samples, since some readers make one sample for each unit.
static uint64_t value_of(const EventInfo *event, const CallNode *node) {
    if (event->unit != UNIT_NANOSECONDS)
        return node->self;
    return event->period ? (node->self + event->period / 2) / event->period : node->self_samples;
}

static bool enter(void *context, uint32_t index, size_t depth) {
    FoldedWriter *writer = context;
    const CallNode *node = call_tree_node(writer->tree, index);
    g_array_set_size(writer->lengths, (guint)depth + 1);
    g_string_truncate(writer->line,
                      depth > 0 ? g_array_index(writer->lengths, size_t, depth - 1) : 0);
    if (depth > 0)
        g_string_append_c(writer->line, ';');
    g_string_append(writer->line, writer->names->pdata[node->function]);
    g_array_index(writer->lengths, size_t, depth) = writer->line->len;
    if (value_of(writer->event, node) > 0)
        fprintf(writer->out, "%s %" PRIu64 "\n", writer->line->str, value_of(writer->event, node));
    return true;
}

bool export_folded(const Source *source, const ExportOptions *options, FILE *out, GError **error) {
    g_autoptr(CallTree) tree = source_tree(source, MERGE_BY_FUNCTION);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (uint32_t i = 0; i < tree->functions->len; i++)
        g_ptr_array_add(names, folded_name(call_tree_function(tree, i)));
    g_autoptr(GString) line = g_string_new(NULL);
    g_autoptr(GArray) lengths = g_array_new(false, false, sizeof(size_t));
    FoldedWriter writer = {tree, source_event(source), out, names, line, lengths};
    call_tree_visit(tree, (TreeVisitor){&writer, enter});
    return true;
}
