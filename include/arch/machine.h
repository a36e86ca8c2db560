// What reading a file's code, or unwinding through it, needs to know about its CPU. The file's ELF
// header chooses the Machine, so a file can be read on any other CPU. To add one, fill in a Machine
// in a folder of its own under src/arch, and list it in machines.c.
#pragma once

#include "arch/move.h"
#include "arch/runtime_rule.h"
#include "arch/thread_registers.h"
#include "arch/unwind_rule.h"

#define STG_ARGUMENT_REGISTERS 5

typedef enum {
    REFERENCE_CALL,
    REFERENCE_JUMP,
    REFERENCE_ADDRESS, // loaded into a register
} ReferenceKind;

typedef struct {
    uint64_t target;
    uint64_t site;
    ReferenceKind kind;
} Reference;

// What a linker does with one kind of relocation in an object file.
typedef struct {
    // The bytes around the relocation's offset that may change, since a linker may also rewrite
    // the instruction to a cheaper one.
    uint8_t bytes_before;
    uint8_t bytes_after;
    enum {
        RELOCATION_OPAQUE,      // the symbol's address cannot be told from the result
        RELOCATION_POINTER,     // a whole word
        RELOCATION_ABSOLUTE_32, // the low half of one
        RELOCATION_RELATIVE_32, // the distance from the place itself
        RELOCATION_BRANCH,      // the target of the instruction at the place
        // An address that takes two instructions: first its page, and then its offset in that.
        RELOCATION_PAGE,
        RELOCATION_PAGE_OFFSET,
    } result;
    bool is_of_got_slot; // those two give the slot that holds the address, unless they were
                         // rewritten
} RelocationEffect;

// The calls below that take a return address look at the code around it.
typedef struct {
    // From a function that keeps a frame pointer to its caller. The frame's base is that register.
    const UnwindRule *frame_pointer_rule;
    // From Haskell code to the scheduler that called StgRun, which starts at `stg_run`.
    bool (*stg_run_rule)(const CodeRange *code, uint64_t stg_run, UnwindRule *out);
    // For C and assembly without call-frame information, such as GMP's and musl's: follows the code
    // from `address` to a return, noting what it does to the stack on the way.
    bool (*epilogue_rule)(const CodeRange *code, uint64_t address, UnwindRule *out);
    // Whether the instruction before it may be a call of any kind.
    bool (*follows_call)(const CodeRange *code, uint64_t return_address);
    // Where the direct call before it goes, or 0.
    uint64_t (*call_target)(const CodeRange *code, uint64_t return_address);
    // If it may be Haskell code after a C call: how many bytes that code had put on the C stack for
    // the call. Else 0.
    uint32_t (*foreign_call_bytes)(const CodeRange *code, uint64_t return_address);
    // Whether a thread that was interrupted at `address` has just been created by the system call
    // before it.
    bool (*starts_thread)(const CodeRange *code, uint64_t address, const Registers *registers);
} Unwinding;

typedef struct {
    const char *name;
    uint16_t elf_machine;
    Architecture architecture;

    // Each register's place in Registers, by its number in DWARF.
    const uint8_t *dwarf_registers;
    size_t dwarf_register_count;
    uint8_t stg_arguments[STG_ARGUMENT_REGISTERS]; // the places of R2 to R6
    uint64_t callee_saved;                         // a bit for each place that a C call keeps
    // Adds what a set of registers tells, as ptrace and a core file's notes give it: NT_PRSTATUS,
    // without the note's header, or another NT_ type. False if it is cut short.
    bool (*read_register_set)(uint32_t type, Bytes set, ThreadRegisters *out);

    // Any large constant is given as an absolute address.
    bool (*decode)(const CodeRange *code, uint64_t address, Instruction *out);
    // See instruction_outline. It may refuse uncommon instructions, which are then decoded.
    bool (*outline)(const CodeRange *code, uint64_t address, AbsoluteRange absolute, Outline *out);
    bool (*read_step)(const CodeRange *code, uint64_t address, CodeStep *out);
    // Finds the next Reference that starts at or after `*address` and before `end`, and moves
    // `*address` past its site. Some may be strays, since it matches opcodes at every offset.
    bool (*next_reference)(const CodeRange *code, uint64_t *address, uint64_t end, Reference *out);
    // As GNU tools print it; or for Haskell code, with the names that GHC has for its registers.
    char *(*print)(const Instruction *instruction, bool is_stg);

    RelocationEffect (*relocation_effect)(uint64_t type);
    // The address that the linked instructions at a RELOCATION_PAGE and a RELOCATION_PAGE_OFFSET
    // make. Only a CPU that has such relocations needs it.
    bool (*join_page_and_offset)(const CodeRange *code, uint64_t page_place, uint64_t offset_place,
                                 AddressOperand *out);

    // StgRun, the runtime's switch from C to Haskell, is assembly, so these bytes of it are the
    // same in every build. They start at the signature of abi.h, and are found nowhere else.
    Bytes stg_run_pattern;
    uint64_t stg_run_size; // at most
    // Where GHC does not pad the code before a return point's info table, this is less than a word.
    uint8_t return_point_alignment;
    // Whether every GHC puts an SRT's offset in the info table's last half word. On other CPUs, old
    // ones put a 1 there, and the offset in a word of its own.
    bool always_has_short_srts;
    // Whether GHC's code generator heeds -g and -fexpose-internal-symbols.
    bool gets_debug_information;
    // Whether a conditional jump reaches far enough for GHC to make a tail call with it.
    bool has_conditional_tail_calls;
    const RuntimeRule *runtime_rules;
    size_t runtime_rule_count;

    Unwinding unwinding;
} Machine;

// NULL unless it is a CPU whose code we can read.
const Machine *machine_find(unsigned elf_machine);
const Machine *machine_of(Architecture architecture);
