#include "rts/files/runtime_graph.h"

#include "binary/instructions.h"
#include "binary/pointers.h"
#include "rts/files/cmm_procedures.h"
#include "rts/layout.h"

#define SMALLEST_CMM_GAP 64
#define SHORTEST_MESSAGE 4
#define QUOTED_CHARACTERS 32
#define LONGEST_WRAPPER 64

// One procedure's mention of an address.
typedef struct {
    Procedure *from;
    uint64_t target;
    InstructionKind kind; // INSTRUCTION_OTHER if it takes the address
} Mention;

typedef struct {
    const Binary *binary;
    const GArray *functions;
    Pointers *pointers;
    Section got;
    Section stubs;
    GPtrArray *procedures;
    GHashTable *by_start;
    GArray *mentions;
} Reader;

static void procedure_destroy(void *pointer) {
    Procedure *procedure = pointer;
    g_hash_table_unref(procedure->clues);
    g_array_unref(procedure->links);
    g_free(procedure);
}

#define ADD_CLUE(procedure, ...) g_hash_table_add((procedure)->clues, g_strdup_printf(__VA_ARGS__))

static Procedure *add_procedure(Reader *reader, Extent code, bool is_cmm) {
    Procedure *procedure = g_new(Procedure, 1);
    *procedure = (Procedure){code, is_cmm,
                             .clues = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                             .links = g_array_new(false, false, sizeof(Link))};
    g_ptr_array_add(reader->procedures, procedure);
    g_hash_table_insert(reader->by_start, as_key(code.start), procedure);
    return procedure;
}

static void add_link(Procedure *from, const char *relation, Procedure *neighbour) {
    g_array_append_vals(from->links, (&(Link){neighbour, relation}), 1);
}

static Procedure *whole_of(Procedure *procedure) {
    return procedure->whole ? procedure->whole : procedure;
}

static void add_cmm(Reader *reader, Extent gap, bool is_profiled) {
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(CmmProcedure));
    cmm_procedures_find(reader->binary, reader->functions, gap, is_profiled, found);
    Procedure *whole = NULL;
    for (guint i = 0; i < found->len; i++) {
        const CmmProcedure *cmm = &g_array_index(found, CmmProcedure, i);
        Procedure *procedure = add_procedure(reader, cmm->code, true);
        ADD_CLUE(procedure, "table type %u", cmm->type);
        if (cmm->type)
            ADD_CLUE(procedure, "table layout 0x%" PRIx64, cmm->layout);
        if (cmm->is_return_point && whole) {
            procedure->whole = whole;
            add_link(whole, "return point of", procedure);
        } else {
            whole = procedure;
        }
    }
}

static void add_procedures(Reader *reader, const RuntimeCode *runtime) {
    bool is_profiled = runtime->way && g_str_has_suffix(runtime->way, "_p");
    Section text = binary_section(reader->binary, ".text");
    Extent all = runtime->cmm_code;
    if (text.bytes.size > 0) // some linkers put constants in the same segment
        all = (Extent){MAX(all.start, text.address), MIN(all.end, text.address + text.bytes.size)};
    uint64_t end = all.start;
    for (size_t i = count_at_or_below(reader->functions, MAX(all.start, 1) - 1); end < all.end;
         i++) {
        Extent next = i < reader->functions->len ? g_array_index(reader->functions, Extent, i)
                                                 : (Extent){all.end, all.end};
        if (next.start >= end + SMALLEST_CMM_GAP)
            add_cmm(reader, (Extent){end, MIN(next.start, all.end)}, is_profiled);
        if (next.start < all.end)
            add_procedure(reader, next, false);
        end = MAX(end, next.end);
    }
}

// A shared runtime calls its own functions through the PLT: a jump to where a GOT slot points.
static uint64_t past_stub(const Reader *reader, uint64_t target) {
    bool is_stub = target - reader->stubs.address < reader->stubs.bytes.size;
    uint64_t slot = is_stub || !g_hash_table_contains(reader->by_start, as_key(target))
                        ? stub_slot(reader->binary, target)
                        : 0;
    return slot ? pointers_read(reader->pointers, slot) : target;
}

static void read_instruction(Reader *reader, Procedure *procedure, const Instruction *instruction) {
    Mention mention = {procedure, instruction->target, instruction->kind};
    if (mention.target && !extent_holds(procedure->code, mention.target))
        g_array_append_val(reader->mentions, mention);
    for (size_t i = 0; i < instruction->operand_count; i++) {
        AddressOperand operand = instruction->operands[i];
        bool is_in_got = operand.address - reader->got.address < reader->got.bytes.size;
        mention.target =
            is_in_got ? pointers_read(reader->pointers, operand.address) : operand.address;
        if (is_in_got || operand.use == ADDRESS_TAKEN)
            g_array_append_val(reader->mentions, mention);
    }
    if (instruction->has_constant)
        ADD_CLUE(procedure, "constant %" PRId64, instruction->constant);
    if (instruction->is_atomic)
        ADD_CLUE(procedure, "atomic");
}

// The linker puts what the C compiler calls hot or cold before all other code, and so outside the
// runtime's extent. Those functions join the list when one that is in it mentions them.
static void read_code(Reader *reader, const RuntimeCode *runtime) {
    for (guint i = 0; i < reader->procedures->len; i++) {
        Procedure *procedure = reader->procedures->pdata[i];
        guint first = reader->mentions->len;
        Instruction instruction;
        for (uint64_t at = procedure->code.start;
             at < procedure->code.end && instruction_at(reader->binary, at, &instruction);
             at += instruction.size)
            read_instruction(reader, procedure, &instruction);
        for (guint j = first; j < reader->mentions->len; j++) {
            Mention *mention = &g_array_index(reader->mentions, Mention, j);
            if (mention->kind != INSTRUCTION_OTHER)
                mention->target = past_stub(reader, mention->target);
            const Extent *function = functions_covering(reader->functions, mention->target);
            if (function && function->start < runtime->c_code.start &&
                !g_hash_table_contains(reader->by_start, as_key(function->start)))
                add_procedure(reader, *function, false);
        }
    }
}

// GCC makes no conditional tail calls, and none into the middle of a function. So such a jump
// joins a function to its out-of-line part, which is the one that lies lower.
static void join_parts(Reader *reader) {
    for (guint i = 0; i < reader->mentions->len; i++) {
        const Mention *mention = &g_array_index(reader->mentions, Mention, i);
        const Extent *function = functions_covering(reader->functions, mention->target);
        Procedure *to =
            function ? g_hash_table_lookup(reader->by_start, as_key(function->start)) : NULL;
        if (!to || mention->from->is_cmm ||
            !(mention->kind == INSTRUCTION_CONDITIONAL_JUMP ||
              (mention->kind == INSTRUCTION_JUMP && mention->target != function->start)))
            continue;
        bool is_lower = to->code.start < mention->from->code.start;
        (is_lower ? to : mention->from)->whole = is_lower ? mention->from : to;
    }
}

static void add_message(const Reader *reader, Procedure *procedure, uint64_t address) {
    Bytes text = binary_from(reader->binary, address);
    size_t length = 0;
    while (length < MIN(text.size, QUOTED_CHARACTERS) && g_ascii_isprint(text.data[length]))
        length++;
    bool is_whole =
        length == QUOTED_CHARACTERS ||
        (length < text.size && (text.data[length] == '\0' || text.data[length] == '\n'));
    if (length >= SHORTEST_MESSAGE && is_whole)
        ADD_CLUE(procedure, "says %.*s", (int)length, (const char *)text.data);
}

// Some primops only call a C function, which itself only passes a constant on. Nothing else tells
// them apart.
static void lend_constants(const Procedure *callee, Procedure *caller) {
    if (!caller->is_cmm || callee->is_cmm ||
        caller->code.end - caller->code.start > LONGEST_WRAPPER ||
        callee->code.end - callee->code.start > 2 * (uint64_t)LONGEST_WRAPPER)
        return;
    GHashTableIter clues;
    g_hash_table_iter_init(&clues, callee->clues);
    for (void *clue; g_hash_table_iter_next(&clues, &clue, NULL);) {
        if (g_str_has_prefix(clue, "constant "))
            ADD_CLUE(caller, "%s in its callee", (const char *)clue);
    }
}

static void link_mentions(Reader *reader) {
    for (guint i = 0; i < reader->mentions->len; i++) {
        const Mention *mention = &g_array_index(reader->mentions, Mention, i);
        Procedure *from = whole_of(mention->from);
        Procedure *to = g_hash_table_lookup(reader->by_start, as_key(mention->target));
        bool is_call = mention->kind != INSTRUCTION_OTHER;
        if (!to && !is_call)
            add_message(reader, from, mention->target);
        if (!to || to->whole == from)
            continue;
        if (to == from) {
            ADD_CLUE(from, "recursive");
            continue;
        }
        if (mention->kind == INSTRUCTION_CALL)
            lend_constants(to, from);
        add_link(to, is_call ? "calls" : "takes", from);
        add_link(from, is_call ? "called by" : "taken by", to);
    }
}

static void describe(Procedure *procedure, bool is_threaded) {
    ADD_CLUE(procedure, procedure->is_cmm ? "Cmm" : "C");
    ADD_CLUE(procedure, is_threaded ? "threaded" : "not threaded");
    if (!g_hash_table_contains(procedure->clues, "atomic"))
        ADD_CLUE(procedure, "not atomic");
    uint64_t size = procedure->code.end - procedure->code.start;
    for (uint64_t bound = 8; bound <= 2 * KIB; bound *= 4)
        ADD_CLUE(procedure, size < bound ? "under %" PRIu64 " bytes" : "at least %" PRIu64 " bytes",
                 bound);
}

static int compare_addresses(const void *a, const void *b) {
    return COMPARE((*(Procedure *const *)a)->code.start, (*(Procedure *const *)b)->code.start);
}

GPtrArray *runtime_graph_read(const Binary *binary, const GArray *functions,
                              const RuntimeCode *runtime) {
    g_autoptr(Pointers) pointers = pointers_create(binary);
    g_autoptr(GHashTable) by_start = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) mentions = g_array_new(false, false, sizeof(Mention));
    GPtrArray *procedures = g_ptr_array_new_with_free_func(procedure_destroy);
    Reader reader = {binary,
                     functions,
                     pointers,
                     binary_section(binary, ".got"),
                     binary_section(binary, ".plt"),
                     procedures,
                     by_start,
                     mentions};
    add_procedures(&reader, runtime);
    read_code(&reader, runtime);
    join_parts(&reader);
    link_mentions(&reader);

    g_ptr_array_sort(procedures, compare_addresses);
    Procedure *previous = NULL;
    FOR_EACH (Procedure *, procedure, procedures) {
        if (procedure->whole)
            continue;
        describe(procedure, runtime->way && strstr(runtime->way, "_thr"));
        if (previous) {
            add_link(previous, "after", procedure);
            add_link(procedure, "before", previous);
        }
        previous = procedure;
    }
    return procedures;
}
