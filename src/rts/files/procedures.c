// GHC emits each top-level binding as one run of code (compiler/GHC/StgToCmm/Bind.hs):
//
//   table, code   a closure that is nested in the binding
//   table, code   another
//   table, code   the binding itself, whose table has the type FUN_STATIC or THUNK_STATIC
//
// Each `code` goes on with a table and code for each of its return points. Tables are aligned to a
// word and have more zero bytes than instructions do, so they are found by looking at each word.
// Their fields are in rts/include/rts/storage/InfoTables.h.
#include "rts/files/procedures.h"

#include "rts/info_table.h"

// A function whose arguments fit no usual pattern has a bitmap for them, and "slow" entry code
// that loads them from the stack. Its table then starts with the distance to that code.
#define LAST_GENERIC_ARGUMENT_PATTERN 1
#define GENERIC_ARGUMENT_BYTES 16
// Past the extent that was asked for, in search of a binding's end.
#define LONGEST_BINDING (4 * MIB)

typedef struct {
    ProcedureTable *table;
    Procedure *procedure;
} Summarizer;

static uint64_t profiling_bytes(const CodeIndex *index) {
    return code_index_is_profiled(index) ? PROFILING_HEADER_BYTES : 0;
}

static uint32_t field_at(const Binary *binary, uint64_t address) {
    const uint8_t *field = binary_at(binary, address, sizeof(uint32_t));
    return field ? load_u32(field) : 0;
}

// Sets all but the end and what the code tells.
static Procedure describe_table(const CodeIndex *index, uint64_t entry, bool *has_slow_entry) {
    const Binary *binary = index->binary;
    Procedure procedure = {entry - INFO_TABLE_BYTES - profiling_bytes(index), entry,
                           .top_level = NO_PROCEDURE,
                           .type = field_at(binary, entry - INFO_TYPE_BELOW_CODE)};
    procedure.table_hash =
        hash_mix(hash_mix(procedure.type, field_at(binary, entry - INFO_TABLE_BYTES)),
                 field_at(binary, entry - INFO_TABLE_BYTES + offsetof(InfoTable, others)));
    if (!type_is_thunk(procedure.type))
        procedure.start -= WORD;
    uint64_t arguments = procedure.start;
    procedure.start -= info_srt_word_bytes(binary, entry);
    if (procedure.type < TYPE_FUN || type_is_thunk(procedure.type))
        return procedure;
    // A static function's pointers are its SRT, which depends on the code that it calls.
    if (procedure.type == TYPE_FUN_STATIC)
        procedure.table_hash = procedure.type;
    uint32_t pattern = field_at(binary, arguments);
    uint32_t arity = field_at(binary, arguments + 4);
    procedure.table_hash = hash_mix(hash_mix(procedure.table_hash, pattern), arity);
    *has_slow_entry = pattern <= LAST_GENERIC_ARGUMENT_PATTERN;
    // The bitmap has a fixed place, so such a table has the SRT's word even if it has no SRT.
    if (*has_slow_entry && index->runtime && rts_layout_of(index->runtime).has_srt_word)
        procedure.start = arguments - WORD;
    procedure.start -= *has_slow_entry ? GENERIC_ARGUMENT_BYTES : 0;
    return procedure;
}

uint64_t procedure_table_start(const CodeIndex *index, uint64_t entry) {
    bool has_slow_entry = false;
    return describe_table(index, entry, &has_slow_entry).start;
}

static bool is_return_point(const Binary *binary, uint64_t address) {
    Memory memory = binary_memory(binary);
    return info_frame_shape(&memory, address).type;
}

// The first part of a table can pass for the end of one. The shortest procedure takes a word, so
// a real entry is more than a table's length below the next.
static bool is_real_entry(const CodeIndex *index, uint64_t address) {
    if (!info_is_entry(index->binary, address))
        return false;
    uint64_t step = binary_machine(index->binary)->return_point_alignment;
    for (uint64_t more = step; more <= INFO_TABLE_BYTES + profiling_bytes(index); more += step) {
        if (info_is_entry(index->binary, address + more) ||
            is_return_point(index->binary, address + more))
            return false;
    }
    return !functions_covering(index->functions, address);
}

// Returns whether the procedure ends a binding.
static bool add_procedure(const CodeIndex *index, uint64_t entry, GArray *procedures) {
    bool has_slow_entry = false;
    Procedure procedure = describe_table(index, entry, &has_slow_entry);
    // So can the bitmap and the profiling fields of a table that is longer still.
    while (procedures->len > 0 &&
           g_array_index(procedures, Procedure, procedures->len - 1).entry >= procedure.start)
        g_array_set_size(procedures, procedures->len - 1);
    uint64_t floor = procedures->len > 0
                         ? g_array_index(procedures, Procedure, procedures->len - 1).entry
                         : entry - 4 * KIB;
    uint64_t slow = entry + (uint64_t)(int32_t)field_at(index->binary, procedure.start);
    if (has_slow_entry && slow > floor && slow < procedure.start)
        procedure.start = slow;
    g_array_append_val(procedures, procedure);
    return type_is_top_level(procedure.type);
}

// Also finds the procedure after the last, whose start is where that one ends.
static void find_procedures(const CodeIndex *index, Extent code, GArray *procedures) {
    uint64_t first = code.start + -code.start % WORD;
    Bytes bytes = binary_from(index->binary, first - WORD);
    bool is_between_bindings = true;
    size_t at = 0;
    for (; at + WORD <= bytes.size && first + at < code.end + LONGEST_BINDING; at += WORD) {
        uint32_t type = load_u32(bytes.data + at);
        if (type == 0 || type > TYPE_THUNK_SELECTOR || !is_real_entry(index, first + at))
            continue;
        bool is_last = first + at >= code.end && is_between_bindings;
        is_between_bindings = add_procedure(index, first + at, procedures);
        if (is_last)
            return;
    }
    g_array_append_vals(procedures, &(Procedure){first + at - WORD}, 1);
}

static void set_ends(const CodeIndex *index, GArray *procedures) {
    for (guint i = 0; i + 1 < procedures->len; i++) {
        Procedure *procedure = &g_array_index(procedures, Procedure, i);
        procedure->end = procedure[1].start;
        size_t below = count_at_or_below(index->functions, procedure->entry);
        if (below < index->functions->len)
            procedure->end =
                MIN(procedure->end, g_array_index(index->functions, Extent, below).start);
    }
    g_array_set_size(procedures, procedures->len - 1);
}

static AbsoluteRange absolute_range(const Binary *binary) {
    const GArray *segments = binary_segments(binary);
    if (binary_base(binary) == 0)
        return (AbsoluteRange){0};
    const Segment *last = &g_array_index(segments, Segment, segments->len - 1);
    return (AbsoluteRange){binary_base(binary),
                           last->address + last->memory_size - binary_base(binary)};
}

void procedure_visit(const CodeIndex *index, const Procedure *procedure, InstructionVisitor visit,
                     void *context) {
    const Machine *machine = binary_machine(index->binary);
    AbsoluteRange absolute = absolute_range(index->binary);
    CodeRange range = binary_code_around(index->binary, procedure->entry);
    Bytes code = code_from(&range, procedure->entry);
    size_t size = MIN(code.size, procedure->end - procedure->entry);
    size_t step = machine->return_point_alignment;
    size_t table = INFO_TABLE_BYTES + profiling_bytes(index);
    for (size_t at = 0; at < size;) {
        size_t point = at - at % step + step + table;
        for (; point < size; point += step) {
            uint32_t type = load_u32(code.data + point - WORD);
            if ((type == TYPE_RET_SMALL || type == TYPE_RET_BIG) &&
                is_return_point(index->binary, procedure->entry + point))
                break;
        }
        size_t end =
            point < size
                ? point - MIN(table + info_srt_word_bytes(index->binary, procedure->entry + point),
                              point)
                : size;
        for (Outline outline;
             at < end &&
             instruction_outline(machine, &range, procedure->entry + at, absolute, &outline) &&
             outline.size <= end - at;
             at += outline.size) {
            if (!outline.is_padding)
                visit(context, procedure->entry + at, &outline);
        }
        at = point;
    }
}

static void summarize(void *context, uint64_t address, const Outline *outline) {
    const Summarizer *summarizer = context;
    Procedure *procedure = summarizer->procedure;
    procedure->code_hash = hash_mix(procedure->code_hash, outline->shape);
    for (size_t i = 0; i < outline->address_count; i++) {
        if (outline->addresses[i] < procedure->start || outline->addresses[i] >= procedure->end) {
            g_array_append_val(summarizer->table->targets, outline->addresses[i]);
            procedure->target_count++;
        }
    }
}

// Only a binding's own code can name a closure that is nested in it.
static void claim_nested(const ProcedureTable *table, uint32_t top_level, GArray *pending) {
    procedure_at(table, top_level)->top_level = top_level;
    g_array_append_val(pending, top_level);
    while (pending->len > 0) {
        const Procedure *parent =
            procedure_at(table, g_array_index(pending, uint32_t, pending->len - 1));
        g_array_set_size(pending, pending->len - 1);
        for (uint32_t i = 0; i < parent->target_count; i++) {
            uint32_t child = procedure_entered_at(table, procedure_targets(table, parent)[i]);
            if (child == NO_PROCEDURE || procedure_at(table, child)->top_level != NO_PROCEDURE ||
                type_is_top_level(procedure_at(table, child)->type))
                continue;
            procedure_at(table, child)->top_level = top_level;
            g_array_append_val(pending, child);
        }
    }
}

// References decide, since they also hold where a linker or LLVM has changed the order.
static void group_into_bindings(const ProcedureTable *table) {
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = 0; i < table->procedures->len; i++) {
        if (type_is_top_level(procedure_at(table, i)->type))
            claim_nested(table, i, pending);
    }
    uint32_t above = NO_PROCEDURE;
    for (uint32_t i = table->procedures->len; i-- > 0;) {
        Procedure *procedure = procedure_at(table, i);
        if (procedure->top_level == i)
            above = procedure->type < TYPE_FUN ? NO_PROCEDURE : i;
        else if (procedure->top_level == NO_PROCEDURE)
            procedure->top_level = above == NO_PROCEDURE ? i : above;
    }
}

ProcedureTable procedure_table_read(const CodeIndex *index, Extent code) {
    ProcedureTable table = {g_array_new(false, false, sizeof(Procedure)),
                            g_array_sized_new(false, false, sizeof(uint64_t), 1)};
    find_procedures(index, code, table.procedures);
    set_ends(index, table.procedures);
    for (uint32_t i = 0; i < table.procedures->len; i++) {
        Procedure *procedure = procedure_at(&table, i);
        procedure->code_hash = procedure->table_hash;
        procedure->first_target = table.targets->len;
        // A constructor's code is never more than a return, and other code may follow it.
        if (procedure->type >= TYPE_FUN)
            procedure_visit(index, procedure, summarize, &(Summarizer){&table, procedure});
    }
    group_into_bindings(&table);
    return table;
}

void procedure_table_clear(ProcedureTable *table) {
    g_clear_pointer(&table->procedures, g_array_unref);
    g_clear_pointer(&table->targets, g_array_unref);
}

uint32_t procedure_holding(const ProcedureTable *table, uint64_t address) {
    guint count = table->procedures->len;
    if (count == 0 || address < procedure_at(table, 0)->start ||
        address >= procedure_at(table, count - 1)->end)
        return NO_PROCEDURE;
    uint32_t index = (uint32_t)count_at_or_below(table->procedures, address) - 1;
    return address < procedure_at(table, index)->end ? index : NO_PROCEDURE;
}

uint32_t procedure_entered_at(const ProcedureTable *table, uint64_t address) {
    uint32_t index = procedure_holding(table, address);
    return index != NO_PROCEDURE && procedure_at(table, index)->entry == address ? index
                                                                                 : NO_PROCEDURE;
}
