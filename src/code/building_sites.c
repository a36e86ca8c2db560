// Compiled code builds an object by moving the heap pointer, checking it against the limit, and
// storing the object's code at a fixed distance below it.
//
// A search at every byte for the code's address gives the procedures that may do so. Each is then
// decoded from its entry, since a breakpoint within an instruction would damage the program. Where
// nothing branches between the check and the store, the check's jump stands for the store: the
// kernel emulates a jump, and must step through a store at five times the cost.
#include "code/building_sites.h"

#include "rts/files/procedures.h"

typedef struct {
    enum { VALUE_UNKNOWN, VALUE_CODE, VALUE_IN_HEAP } kind;
    uint64_t number; // the code; or the distance from the heap pointer where this run began
} Value;

// One run of instructions with no branch in it.
typedef struct {
    const Machine *machine;
    CodeRange range;
    const GArray *codes;
    GArray *sites;
    uint64_t next;  // the address at which the run goes on
    uint64_t check; // the jump just before it, if that is a heap check; or 0
    bool follows_comparison;
    Value values[REGISTER_COUNT + 1];
} Run;

static bool is_wanted(const GArray *codes, uint64_t address) {
    size_t count = count_at_or_below(codes, address);
    return count > 0 && g_array_index(codes, uint64_t, count - 1) == address;
}

static void start_run(Run *run, uint64_t check) {
    memset(run->values, 0, sizeof run->values);
    run->values[STG_HP].kind = VALUE_IN_HEAP;
    run->check = check;
}

static void note_store(Run *run, uint64_t address, const Move *move, Value stored) {
    Value place = run->values[move->to];
    Value heap_pointer = run->values[STG_HP];
    if (stored.kind != VALUE_CODE || place.kind != VALUE_IN_HEAP ||
        heap_pointer.kind != VALUE_IN_HEAP)
        return;
    uint64_t below = (run->check ? 0 : heap_pointer.number) - place.number - (uint64_t)move->offset;
    BuildingSite site = {run->check ? run->check : address, stored.number, below, run->check != 0};
    g_array_append_val(run->sites, site);
}

static void follow_instruction(void *context, uint64_t address, const Outline *outline) {
    Run *run = context;
    CodeStep step = {0};
    if (address != run->next || !run->machine->read_step(&run->range, address, &step)) {
        start_run(run, 0);
        run->follows_comparison = false;
        run->machine->read_step(&run->range, address, &step);
    }
    run->next = address + outline->size;
    Value taken = {is_wanted(run->codes, step.taken) ? VALUE_CODE : VALUE_UNKNOWN, step.taken};
    for (const Move *move = step.moves; move < step.moves + step.move_count; move++) {
        Value from = run->values[move->from];
        if (move->kind == MOVE_STORE || move->kind == MOVE_STORE_ADDRESS)
            note_store(run, address, move, move->kind == MOVE_STORE ? from : taken);
        else if (move->kind == MOVE_ADD && (from.kind == VALUE_IN_HEAP || move->offset == 0))
            run->values[move->to] = (Value){from.kind, from.number + (uint64_t)move->offset};
        else
            run->values[move->to] = move->kind == MOVE_ADDRESS ? taken : (Value){0};
    }
    if (step.kind != INSTRUCTION_OTHER && step.kind != INSTRUCTION_NOP)
        start_run(run, run->follows_comparison && step.jumps_if_above ? address : 0);
    run->follows_comparison = step.checks_limit;
}

// Of uint64_t, sorted: places in the segment that may name one of the codes.
static GArray *find_mentions(const Binary *binary, const Segment *segment, const GArray *codes,
                             size_t most) {
    GArray *places = g_array_new(false, false, WORD);
    uint64_t end = segment->address + segment->bytes.size;
    uint64_t lowest = g_array_index(codes, uint64_t, 0);
    uint64_t span = g_array_index(codes, uint64_t, codes->len - 1) - lowest;
    Bytes bytes = segment->bytes;
    for (size_t at = 0; at + 4 <= bytes.size; at++) {
        uint32_t value = load_u32(bytes.data + at);
        if (G_UNLIKELY(value - lowest <= span) && is_wanted(codes, value) &&
            g_array_append_vals(places, &(uint64_t){segment->address + at}, 1)->len > most)
            break;
    }
    CodeRange range = binary_code_around(binary, segment->address);
    Reference reference;
    for (uint64_t at = segment->address;
         places->len <= most &&
         binary_machine(binary)->next_reference(&range, &at, end, &reference);) {
        if (reference.kind == REFERENCE_ADDRESS && is_wanted(codes, reference.target))
            g_array_append_val(places, reference.site);
    }
    g_array_sort(places, compare_leading_key);
    return places;
}

static void read_procedures(const CodeIndex *index, const GArray *places, Run *run) {
    g_auto(ProcedureTable) table = {0};
    uint64_t done = 0;
    FOR_EACH_ELEMENT (const uint64_t, place, places) {
        if (*place < done || functions_covering(index->functions, *place))
            continue;
        uint32_t number = table.procedures ? procedure_holding(&table, *place) : NO_PROCEDURE;
        if (number == NO_PROCEDURE) {
            uint64_t entry = code_index_procedure(index, *place, true);
            procedure_table_clear(&table);
            table = procedure_table_read(index, (Extent){entry, entry + 1});
            number = procedure_holding(&table, *place);
        }
        if (number == NO_PROCEDURE)
            continue;
        const Procedure *procedure = procedure_at(&table, number);
        procedure_visit(index, procedure, follow_instruction, run);
        done = procedure->end;
    }
}

GArray *building_sites_find(const CodeIndex *index, const GArray *codes, size_t most) {
    const Binary *binary = index->binary;
    g_autoptr(GArray) sites = g_array_new(false, false, sizeof(BuildingSite));
    FOR_EACH_ELEMENT (const Segment, segment, binary_segments(binary)) {
        if (!segment->executable || codes->len == 0)
            continue;
        g_autoptr(GArray) places = find_mentions(binary, segment, codes, most);
        if (places->len > most)
            return NULL;
        read_procedures(index, places,
                        &(Run){binary_machine(binary), binary_code_around(binary, segment->address),
                               codes, sites});
    }
    return sites->len <= most ? g_steal_pointer(&sites) : NULL;
}
