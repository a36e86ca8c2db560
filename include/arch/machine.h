// What reading a file's code needs to know about its CPU. The file's ELF header chooses the
// Machine, so a file can be read on any other CPU. To add one, fill in a Machine in a folder of
// its own under src/arch, and list it in machines.c.
#pragma once

#include "arch/instruction.h"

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
    } result;
} RelocationEffect;

// StgRun, the runtime's switch from C to Haskell, is assembly, so it is the same in every build.
typedef struct {
    Bytes pattern;   // found nowhere else
    uint64_t offset; // of the pattern in the function
    uint64_t size;   // of the function, at most
} StgRunCode;

typedef struct {
    const char *name;
    uint16_t elf_machine;
    // Decodes the start of `code`, which lies at `address`. Any large constant is given as an
    // absolute address.
    bool (*decode)(Bytes code, uint64_t address, Instruction *out);
    // Finds the next Reference that starts in the first `limit` bytes of `code`, at or after
    // `*offset`, and moves `*offset` past its site. It matches opcodes at every offset.
    bool (*next_reference)(Bytes code, uint64_t address, size_t limit, size_t *offset,
                           Reference *out);
    RelocationEffect (*relocation_effect)(uint64_t type);
    // Rewrites an instruction's operand text with the names that Haskell code has for registers.
    char *(*name_stg_registers)(const char *operand_text);
    StgRunCode stg_run;
} Machine;

// NULL unless it is a CPU whose code we can read.
const Machine *machine_find(unsigned elf_machine);
