// GHC's code generator lays out a .cmm file's procedures in source order, each aligned to a word:
//
//     [info table] block block ... [padding] [info table] return point ... [padding]
//
// Only closures and stack frames have a table (rts/include/rts/storage/InfoTables.h), so a primop
// begins with no mark at all. But a procedure's own blocks are never aligned. So code that follows
// a jump belongs to the same procedure if it is unaligned, or if that procedure branches to it
// or past it.
#include "rts/files/cmm_procedures.h"

#include "binary/functions.h"
#include "binary/instructions.h"
#include "rts/info_table.h"

#define MAX_JUMP_TABLE_ENTRIES 128
#define MAX_CONSTRUCTOR_TAG 256
#define LONGEST_RESTORE_BYTES 48
#define LONGEST_PANIC_BYTES 256

typedef struct {
    const Binary *binary;
    const GArray *functions;
    Extent gap;
    uint64_t profiling_bytes; // that every table has more
    // Of the procedure that is being read:
    uint64_t start;
    uint64_t reach;       // the furthest place that it jumps to and that must be its own
    GHashTable *branches; // where its conditional jumps and jump tables go
    GHashTable *jumps;    // where its other jumps go, tail calls among them
    GHashTable *taken;    // the addresses that it takes, such as those of its return points
} Sweep;

// Reads the table that starts at `address`, if one does. The runtime's have no SRT, so their last
// word is a small number, which code hardly ever holds.
static bool read_table(const Sweep *sweep, uint64_t address, CmmProcedure *out) {
    // A constructor's name or a function's arity comes first, in one more word. The longer form is
    // tried first, because its count of pointers can pass for the shorter one's type.
    for (int is_long = true; is_long >= false; is_long--) {
        uint64_t extra = is_long ? WORD : 0;
        uint64_t code = address + extra + sweep->profiling_bytes + INFO_TABLE_BYTES;
        const uint8_t *table = binary_at(sweep->binary, code - INFO_TABLE_BYTES, INFO_TABLE_BYTES);
        uint32_t type = table ? load_u32(table + offsetof(InfoTable, type)) : 0;
        if (type == 0 || type >= CLOSURE_TYPE_COUNT ||
            load_u32(table + offsetof(InfoTable, srt)) >=
                (type < TYPE_FUN ? MAX_CONSTRUCTOR_TAG : 1))
            continue;
        // The runtime declares the last two as it does constructors and functions.
        if (!is_long || type < TYPE_THUNK || type == TYPE_BCO || type == TYPE_PRIM ||
            type == TYPE_CONTINUATION) {
            *out = (CmmProcedure){{code, code}, type, load_u64(table)};
            return true;
        }
    }
    return false;
}

// One jump table abuts the next, whose entries lead to a later procedure. Such an entry does no
// harm, since it is never the start of that procedure.
static void read_jump_table(Sweep *sweep, uint64_t table) {
    for (uint64_t i = 0; i < MAX_JUMP_TABLE_ENTRIES; i++) {
        const uint8_t *entry = binary_at(sweep->binary, table + i * WORD, WORD);
        if (!entry || !extent_holds((Extent){sweep->start, sweep->gap.end}, load_u64(entry)))
            return;
        g_hash_table_add(sweep->branches, as_key(load_u64(entry)));
    }
}

static void note_references(Sweep *sweep, const Instruction *instruction) {
    bool stays_inside = instruction->target % WORD != 0 ||
                        (instruction->kind == INSTRUCTION_CONDITIONAL_JUMP &&
                         !binary_machine(sweep->binary)->has_conditional_tail_calls);
    if (instruction->kind != INSTRUCTION_CALL && stays_inside &&
        extent_holds(sweep->gap, instruction->target))
        sweep->reach = MAX(sweep->reach, instruction->target);
    if (instruction->kind == INSTRUCTION_CONDITIONAL_JUMP)
        g_hash_table_add(sweep->branches, as_key(instruction->target));
    if (instruction->kind == INSTRUCTION_JUMP)
        g_hash_table_add(sweep->jumps, as_key(instruction->target));
    for (size_t i = 0; i < instruction->operand_count; i++) {
        if (instruction->operands[i].use == ADDRESS_TAKEN)
            g_hash_table_add(sweep->taken, as_key(instruction->operands[i].address));
        else if (instruction->operands[i].use == ADDRESS_INDEXED)
            read_jump_table(sweep, instruction->operands[i].address);
    }
}

// Past the padding, if that is all that lies between `address` and the next word.
static uint64_t skip_padding(const Binary *binary, uint64_t address) {
    Instruction instruction;
    while (address % WORD != 0 && instruction_at(binary, address, &instruction) &&
           (instruction.kind == INSTRUCTION_NOP || instruction.kind == INSTRUCTION_TRAP))
        address += instruction.size;
    return address;
}

// Whether the block at `address` jumps back into the middle of the current procedure.
static bool jumps_back(const Sweep *sweep, uint64_t address) {
    Instruction instruction;
    for (uint64_t at = address;
         at < sweep->gap.end && instruction_at(sweep->binary, at, &instruction);
         at += instruction.size) {
        if (instruction.target > sweep->start && instruction.target < address)
            return true;
        if (!instruction_falls_through(&instruction))
            break;
    }
    return false;
}

// Whether the table of a return point starts there, with no padding to align it to a word.
static bool is_unaligned_table(const Sweep *sweep, uint64_t address) {
    CmmProcedure next;
    return address % WORD != 0 &&
           address % binary_machine(sweep->binary)->return_point_alignment == 0 &&
           read_table(sweep, address, &next) && next.type == TYPE_RET_SMALL;
}

static bool is_own_block(const Sweep *sweep, uint64_t address) {
    if (is_unaligned_table(sweep, address))
        return false;
    uint64_t aligned = skip_padding(sweep->binary, address);
    if (aligned % WORD != 0 || g_hash_table_contains(sweep->branches, as_key(address)))
        return true;
    CmmProcedure next;
    if (read_table(sweep, aligned, &next))
        return false;
    if (address < sweep->reach)
        return true;
    return g_hash_table_contains(sweep->jumps, as_key(address)) && jumps_back(sweep, address);
}

// Whether it calls a short C function that has no way out but further calls, as barf has none.
static bool calls_panic(const Sweep *sweep, const Instruction *call) {
    const Extent *callee =
        call->kind == INSTRUCTION_CALL ? functions_covering(sweep->functions, call->target) : NULL;
    if (!callee || callee->start != call->target ||
        callee->end - callee->start > LONGEST_PANIC_BYTES)
        return false;
    // GHC's own code generator tidies up after any call, so there the call ends no block.
    CodeRange code = binary_code_around(sweep->binary, call->address);
    if (binary_machine(sweep->binary)->unwinding.foreign_call_bytes(&code, instruction_end(call)) >
        0)
        return false;
    Instruction instruction;
    for (uint64_t at = callee->start; at < callee->end; at += instruction.size) {
        if (!instruction_at(sweep->binary, at, &instruction) ||
            instruction.kind == INSTRUCTION_RETURN || instruction.kind == INSTRUCTION_JUMP)
            return false;
    }
    return true;
}

// Reads blocks up to the next procedure or return point, and returns where they end.
static uint64_t read_blocks(Sweep *sweep, uint64_t address) {
    Instruction instruction;
    CmmProcedure next;
    while (address < sweep->gap.end && instruction_at(sweep->binary, address, &instruction)) {
        note_references(sweep, &instruction);
        address += instruction.size;
        bool ends_block = !instruction_falls_through(&instruction) ||
                          (address % WORD == 0 && calls_panic(sweep, &instruction));
        if (ends_block && !is_own_block(sweep, address))
            break;
        // A call that never returns, as of barf, may end a procedure too.
        uint64_t aligned = skip_padding(sweep->binary, address);
        if (instruction.kind == INSTRUCTION_CALL && aligned % WORD == 0 &&
            (aligned > address || read_table(sweep, aligned, &next)))
            break;
    }
    return address;
}

// A procedure either pushes its return point, or opens with a jump over the table and the few
// instructions that restore its arguments after a collection.
static bool is_return_point(const Sweep *sweep, const CmmProcedure *procedure) {
    uint64_t start = procedure->code.start;
    bool is_jumped_over = start < sweep->reach;
    for (uint64_t at = start; at <= start + LONGEST_RESTORE_BYTES;
         at += binary_machine(sweep->binary)->return_point_alignment)
        is_jumped_over |= start - sweep->start <= LONGEST_RESTORE_BYTES &&
                          g_hash_table_contains(sweep->jumps, as_key(at));
    return procedure->type == TYPE_RET_SMALL &&
           (is_jumped_over || g_hash_table_contains(sweep->taken, as_key(start)));
}

void cmm_procedures_find(const Binary *binary, const GArray *functions, Extent gap,
                         bool is_profiled, GArray *procedures) {
    g_autoptr(GHashTable) branches = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) jumps = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    Sweep sweep = {
        binary, functions, gap, is_profiled ? PROFILING_HEADER_BYTES : 0, .branches = branches,
        jumps,  taken};
    for (uint64_t at = gap.start;
         (at += is_unaligned_table(&sweep, at) ? 0 : -at % WORD) < gap.end;) {
        CmmProcedure procedure = {{at, at}};
        Instruction first;
        if (!read_table(&sweep, at, &procedure) &&
            (!instruction_at(binary, at, &first) || first.kind == INSTRUCTION_NOP ||
             first.kind == INSTRUCTION_TRAP ||
             (first.size > 1 && !first.code[0] && !first.code[1]))) {
            at++; // what the linker puts between two objects
            continue;
        }
        procedure.is_return_point = is_return_point(&sweep, &procedure);
        if (!procedure.is_return_point) {
            sweep.start = sweep.reach = procedure.code.start;
            g_hash_table_remove_all(branches);
            g_hash_table_remove_all(jumps);
            g_hash_table_remove_all(taken);
        }
        procedure.code.end = read_blocks(&sweep, procedure.code.start);
        at = MAX(procedure.code.end, at + 1);
        g_array_append_val(procedures, procedure);
    }
}
