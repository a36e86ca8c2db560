// Bytes as the machine code of each CPU: decoded, searched, printed, and unwound through.
#include "fuzzer.h"

#include "arch/outline.h"

#define LINKED_AT 0x400000
#define LONGEST_CODE 1024
#define UNWOUND_EVERY 28

static void read_at(const Machine *machine, const CodeRange *code, uint64_t address) {
    Instruction instruction;
    Outline outline;
    if (machine->decode(code, address, &instruction)) {
        g_assert(instruction.size > 0 && instruction.size <= code_from(code, address).size);
        g_free(machine->print(&instruction, address % 8 == 0));
    }
    if (instruction_outline(machine, code, address, (AbsoluteRange){LINKED_AT, code->bytes.size},
                            &outline))
        g_assert(outline.size > 0 && outline.size <= code_from(code, address).size);
}

static void unwind_at(const Unwinding *unwinding, const CodeRange *code, uint64_t address) {
    UnwindRule rule;
    Registers registers = {{0}};
    if (unwinding->epilogue_rule(code, address, &rule))
        unwind_rule_apply(&rule, &(Memory){0}, &registers);
    unwinding->stg_run_rule(code, address, &rule);
    unwinding->follows_call(code, address);
    unwinding->call_target(code, address);
    unwinding->foreign_call_bytes(code, address);
    unwinding->starts_thread(code, address, &registers);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Bytes bytes = {data, MIN(size, LONGEST_CODE)};
    CodeRange code = {bytes, LINKED_AT, bytes, LINKED_AT};
    const Machine *machine = machine_of(size % 2 ? ARCHITECTURE_X86_64 : ARCHITECTURE_AARCH64);
    for (uint64_t offset = 0; offset <= bytes.size; offset += 4) {
        read_at(machine, &code, LINKED_AT + offset);
        if (offset % UNWOUND_EVERY == 0)
            unwind_at(&machine->unwinding, &code, LINKED_AT + offset);
    }
    Reference reference;
    for (uint64_t at = LINKED_AT;
         machine->next_reference(&code, &at, LINKED_AT + bytes.size, &reference);)
        g_assert(reference.site < at);
    return 0;
}
