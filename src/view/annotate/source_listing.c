#include "view/annotate/source_listing.h"

#include "analysis/query/program_sources.h"
#include "view/terminal.h"

#include <stdio.h>

#define CONTEXT_LINES 2
#define TAB_AS_SPACES "    "

typedef struct {
    Text source;
    uint32_t number;
    Weights weights;
} SampledLine;

static int compare_lines(const void *left, const void *right) {
    const SampledLine *a = left;
    const SampledLine *b = right;
    return a->source != b->source ? strcmp(a->source, b->source) : COMPARE(a->number, b->number);
}

static GArray *sampled_lines(const Annotation *annotation, Weights *without_line) {
    GArray *lines = g_array_new(false, false, sizeof(SampledLine));
    FOR_EACH (const Spot *, spot, annotation->spots) {
        SampledLine line = {spot->frame->source, spot->frame->line, spot->weights};
        if (line.source && line.number > 0)
            g_array_append_val(lines, line);
        else
            weights_add(without_line, spot->weights);
    }
    g_array_sort(lines, compare_lines);
    return lines;
}

static void print_source_line(const Annotation *annotation, uint64_t number, const char *text,
                              Weights weights) {
    g_autoptr(GString) shown = g_string_new(text);
    g_string_replace(shown, "\t", TAB_AS_SPACES, 0);
    size_t used = annotation_print_shares(annotation, weights);
    used += (size_t)printf("%6" PRIu64 "  ", number);
    print_name(used, g_strchomp(shown->str), NULL);
}

// `lines` are the `count` of one file.
static void print_file(const Annotation *annotation, const SampledLine *lines, size_t count,
                       const GPtrArray *directories) {
    g_auto(GStrv) text = source_file_read(lines->source, directories);
    uint64_t length = text ? g_strv_length(text) : 0;
    uint64_t context = text ? CONTEXT_LINES : 0;
    print_heading("%7s %7s %6s  %s%s", "self", "calls", "line", lines->source,
                  text ? "" : " (not found; give its directory with --source)");
    uint64_t next = 1;
    for (size_t i = 0, summed = 0; i < count; i++) {
        uint64_t first = MAX(next, lines[i].number - MIN(context, lines[i].number));
        if (text && i > 0 && first > next)
            print_line(STYLE_FAINT, "%22s", "...");
        for (next = first; next <= lines[i].number + context; next++) {
            Weights weights = {0};
            for (; summed < count && lines[summed].number == next; summed++)
                weights_add(&weights, lines[summed].weights);
            if (next < length || weights.self || weights.calls)
                print_source_line(annotation, next, next <= length ? text[next - 1] : "", weights);
        }
    }
}

void source_listing_print(const Annotation *annotation, const GPtrArray *directories) {
    Weights without_line = {0};
    g_autoptr(GArray) all = sampled_lines(annotation, &without_line);
    const SampledLine *lines = (const SampledLine *)all->data;
    for (size_t first = 0, end = 0; first < all->len; first = end) {
        while (end < all->len && lines[end].source == lines[first].source)
            end++;
        print_file(annotation, lines + first, end - first, directories);
    }
    if (all->len == 0) {
        putchar('\n');
        print_line(STYLE_COOL,
                   "No source lines are known for this code. They come from building "
                   "the package that it is in with -finfo-table-map, or on x86-64 with -g.");
    } else if (without_line.self || without_line.calls) {
        print_name(annotation_print_shares(annotation, without_line), "on no known line", NULL);
    }
}
