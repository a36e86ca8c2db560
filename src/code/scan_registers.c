// A function that scans an object (rts/sm/Scav.c) first loads its header, and then the type from
// the info table which that points to. It needs the object again after each call, so it has that
// in a register which calls preserve: the one that it loaded the header through, or the one to
// which it has copied its argument.
//
// `evacuate` (rts/sm/Evac.c) is given the address of a field. It copies that to a register which it
// leaves alone until it stores the field's new value.
#include "code/scan_registers.h"

#include "code/image.h"

#define LONGEST_FUNCTION (64 * KIB)
#define LONGEST_PROLOGUE 32 // in instructions

// What a register holds, as far as the last instructions before this one tell.
typedef struct {
    uint8_t header_of; // it was loaded through this register; or NO_PLACE
    int32_t offset;    // which was then added
} Loaded;

typedef struct {
    ScanRegisters found;
    Loaded loaded[REGISTER_COUNT + 1];
    bool is_in_prologue;
    bool loads_through_argument;
    bool scans_argument;
} Reader;

static void read_prologue(Reader *reader, const Move *move, uint64_t end) {
    ScanRegisters *found = &reader->found;
    bool is_of_argument = move->from == REGISTER_ARGUMENT_1 || move->from == found->argument;
    reader->loads_through_argument |= move->kind == MOVE_LOAD && is_of_argument && !move->offset;
    if (move->kind == MOVE_ADD && move->from == REGISTER_ARGUMENT_1 && !move->offset &&
        found->argument == REGISTER_ARGUMENT_1) {
        found->argument = move->to;
        found->copied_at = end;
    }
    if (move->to == REGISTER_ARGUMENT_1 && move->kind != MOVE_STORE &&
        move->kind != MOVE_STORE_ADDRESS && (move->kind != MOVE_ADD || move->from != move->to))
        reader->is_in_prologue = false;
}

static void read_move(Reader *reader, const Move *move) {
    if (move->kind == MOVE_STORE || move->kind == MOVE_STORE_ADDRESS)
        return;
    Loaded source = reader->loaded[move->from];
    source.offset += move->offset;
    if (move->kind == MOVE_LOAD && source.header_of != NO_PLACE &&
        source.offset == -INFO_TYPE_BELOW_CODE) {
        reader->found.objects |= UINT64_C(1) << source.header_of;
        reader->scans_argument |=
            reader->is_in_prologue &&
            (source.header_of == REGISTER_ARGUMENT_1 || source.header_of == reader->found.argument);
    }
    reader->loaded[move->to] = move->kind == MOVE_ADD                     ? source
                               : move->kind == MOVE_LOAD && !move->offset ? (Loaded){move->from}
                                                                          : (Loaded){NO_PLACE};
}

static ScanRegisters read_function(const CodeIndex *index, Extent function) {
    const Machine *machine = binary_machine(index->binary);
    CodeRange code = binary_code_around(index->binary, function.start);
    Reader reader = {{.argument = REGISTER_ARGUMENT_1, .is_read = true}, .is_in_prologue = true};
    for (size_t i = 0; i < G_N_ELEMENTS(reader.loaded); i++)
        reader.loaded[i].header_of = NO_PLACE;
    CodeStep step = {function.start};
    for (int count = 0; step.end < MIN(function.end, function.start + LONGEST_FUNCTION) &&
                        machine->read_step(&code, step.end, &step);
         count++) {
        reader.is_in_prologue &= count < LONGEST_PROLOGUE && step.kind != INSTRUCTION_JUMP;
        for (size_t i = 0; i < step.move_count; i++) {
            if (reader.is_in_prologue)
                read_prologue(&reader, &step.moves[i], step.end);
            read_move(&reader, &step.moves[i]);
        }
    }
    ScanRegisters found = reader.found;
    found.follows_field = reader.loads_through_argument && !reader.scans_argument &&
                          found.copied_at &&
                          functions_covering(index->runtime->hot_functions, function.start);
    found.objects = (found.objects | UINT64_C(1) << found.argument) & machine->callee_saved;
    return found;
}

const ScanRegisters *site_scan_registers(const Site *site) {
    static const ScanRegisters none;
    const CodeIndex *index = site->in_runtime ? site->image->index : NULL;
    const Extent *function =
        index && index->runtime ? functions_covering(index->functions, site->address) : NULL;
    if (!function)
        return &none;
    ScanRegisters *scan = &image_site(site->image, function->start, SITE_NATIVE)->scan;
    if (!scan->is_read)
        *scan = read_function(index, *function);
    return scan;
}
