#include "view/annotate/instruction_listing.h"

#include "binary/instructions.h"
#include "rts/files/stg_code.h"
#include "view/terminal.h"

#include <stdio.h>

#define MAX_INSTRUCTIONS 100000
#define SHORT_PROCEDURE_ROWS 60
#define CONTEXT_ROWS 6
#define USUAL_PROCEDURES 5

typedef struct {
    uint64_t weight;
    uint64_t start; // as linked
    bool is_stg;
} SampledProcedure;

// An instruction, or an info table with the padding before it.
typedef struct {
    uint64_t address;
    bool is_table;
    Weights weights;
    const Frame *frame;
} Row;

typedef struct {
    const Annotation *annotation;
    const CodeFile *file;
    const NamedCode *code;
    uint64_t base;
} Listing;

static int compare_heaviest_first(const void *a, const void *b) {
    return compare_leading_key(b, a);
}

static GArray *sampled_procedures(const Listing *listing) {
    GArray *procedures = g_array_new(false, false, sizeof(SampledProcedure));
    g_autoptr(GHashTable) positions = g_hash_table_new(NULL, NULL);
    FOR_EACH (const Spot *, spot, listing->annotation->spots) {
        if (spot->location->file != listing->file)
            continue;
        SampledProcedure procedure = {0, listing->base + spot->location->procedure,
                                      spot->location->is_stg};
        uint32_t position;
        if (table_number(positions, as_key(procedure.start), &position))
            g_array_append_val(procedures, procedure);
        g_array_index(procedures, SampledProcedure, position).weight +=
            spot->weights.self + spot->weights.calls;
    }
    g_array_sort(procedures, compare_heaviest_first);
    return procedures;
}

static bool is_in(const Listing *listing, const Spot *spot, SampledProcedure procedure) {
    return spot->location->file == listing->file &&
           listing->base + spot->location->procedure == procedure.start;
}

static GArray *decode_rows(const Listing *listing, SampledProcedure procedure) {
    const CodeIndex *index = listing->code->index;
    const Extent *function = functions_covering(index->functions, procedure.start);
    uint64_t last_sampled = procedure.start;
    FOR_EACH (const Spot *, spot, listing->annotation->spots) {
        if (is_in(listing, spot, procedure))
            last_sampled = MAX(last_sampled, listing->base + spot->location->offset);
    }
    GArray *rows = g_array_new(false, false, sizeof(Row));
    for (uint64_t at = procedure.start; rows->len < MAX_INSTRUCTIONS;) {
        Instruction instruction;
        if (!instruction_at(index->binary, at, &instruction) || (function && at >= function->end))
            break;
        g_array_append_vals(rows, &(Row){at}, 1);
        at += instruction.size;
        if (function || instruction_falls_through(&instruction))
            continue;
        uint64_t next = procedure.is_stg ? stg_code_resume(index, at) : 0;
        if (next == 0 && at > last_sampled)
            break;
        if (next > at) {
            g_array_append_vals(rows, (&(Row){at, true}), 1);
            at = next;
        }
    }
    return rows;
}

static void charge_rows(const Listing *listing, SampledProcedure procedure, GArray *rows) {
    FOR_EACH (const Spot *, spot, listing->annotation->spots) {
        size_t below = count_at_or_below(rows, listing->base + spot->location->offset);
        if (below > 0 && is_in(listing, spot, procedure)) {
            weights_add(&g_array_index(rows, Row, below - 1).weights, spot->weights);
            g_array_index(rows, Row, below - 1).frame = spot->frame;
        }
    }
}

// What an instruction jumps to, or takes the address of; 0 unless that is code.
static uint64_t code_named_by(const Binary *binary, const Instruction *instruction) {
    Section text = binary_section(binary, ".text");
    for (size_t i = 0; i < instruction->operand_count; i++) {
        if (instruction->operands[i].address - text.address < text.bytes.size)
            return instruction->operands[i].address;
    }
    return instruction->target;
}

static char *describe_target(const Listing *listing, const GArray *rows, uint64_t target) {
    size_t below = count_at_or_below(rows, target);
    if (below > 0 && g_array_index(rows, Row, below - 1).address == target)
        return g_strdup_printf("<+0x%" PRIx64 ">", target - g_array_index(rows, Row, 0).address);
    g_autoptr(Location) location = named_code_locate(listing->code, listing->file, target);
    return g_strdup_printf("<%s>", location->frames[0].name);
}

static void print_row(const Listing *listing, SampledProcedure procedure, const GArray *rows,
                      size_t at) {
    const Row *row = &g_array_index(rows, Row, at);
    size_t used = annotation_print_shares(listing->annotation, row->weights);
    if (row->is_table) {
        print_line(STYLE_FAINT, "%7s (info table; calls return here)", "");
        return;
    }
    const Binary *binary = listing->code->index->binary;
    Instruction instruction;
    if (!instruction_at(binary, row->address, &instruction))
        return;
    g_autofree char *printed = binary_machine(binary)->print(&instruction, procedure.is_stg);
    g_autoptr(GString) text = g_string_new(printed);
    uint64_t target = code_named_by(binary, &instruction);
    g_autofree char *described = target ? describe_target(listing, rows, target) : NULL;
    if (described)
        g_string_append_printf(text, " %s", described);
    g_autofree char *offset = g_strdup_printf("+0x%" PRIx64, row->address - procedure.start);
    g_autofree char *line =
        row->frame && row->frame->line ? g_strdup_printf("line %u", row->frame->line) : NULL;
    print_name(used + (size_t)printf("%6s  ", offset), g_strchomp(text->str), line);
}

static bool is_near_a_sample(const GArray *rows, size_t at) {
    for (size_t i = at - MIN(at, CONTEXT_ROWS); i < MIN(at + CONTEXT_ROWS + 1, rows->len); i++) {
        if (g_array_index(rows, Row, i).frame)
            return true;
    }
    return false;
}

static void print_procedure(const Listing *listing, SampledProcedure procedure, bool shows_all) {
    g_autoptr(GArray) rows = decode_rows(listing, procedure);
    charge_rows(listing, procedure, rows);
    print_heading("%7s %7s %6s  %s at 0x%" PRIx64, "self", "calls", "",
                  or_empty(listing->file->name), procedure.start);
    bool was_shown = true;
    for (size_t i = 0; i < rows->len; i++) {
        bool is_shown = shows_all || rows->len <= SHORT_PROCEDURE_ROWS || is_near_a_sample(rows, i);
        if (is_shown)
            print_row(listing, procedure, rows, i);
        else if (was_shown)
            print_line(STYLE_FAINT, "%22s", "...");
        was_shown = is_shown;
    }
}

void instruction_listing_print(const Annotation *annotation, const CodeFile *file,
                               const NamedCode *code, bool shows_all) {
    Listing listing = {annotation, file, code, binary_base(code->index->binary)};
    g_autoptr(GArray) procedures = sampled_procedures(&listing);
    guint shown = shows_all ? procedures->len : MIN(procedures->len, USUAL_PROCEDURES);
    for (guint i = 0; i < shown; i++)
        print_procedure(&listing, g_array_index(procedures, SampledProcedure, i), shows_all);
    if (shown < procedures->len)
        print_line(STYLE_FAINT, "--all shows %u more of its closures", procedures->len - shown);
}
