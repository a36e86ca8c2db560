// No aarch64 instruction has room for an address. `adrp` puts its page in a register, and a later
// instruction adds the rest, or loads from there. We give the address to that later instruction.
// Code reaches other modules' symbols by loading their addresses from the global offset table, even
// in a static program. Such a load is given as taking the address that the linker has put there.
#include "arch/aarch64/encoding.h"
#include "arch/aarch64/machine.h"
#include "arch/outline.h"

// GHC uses a page at once. A C compiler may keep it for later, in a loop or after calls.
#define LONGEST_LOOK_BACK 48
// A branch reaches this far. Beyond, the linker sends it through a few instructions, a veneer.
#define BRANCH_REACH (128 * MIB)

// An erratum of the Cortex-A53, number 843419, concerns a load or store just after an `adrp` at the
// end of a page. A linker moves that instruction to a veneer, which then jumps back, and puts a
// jump to the veneer in its place. This gives where the instruction that was compiled for `address`
// now lies.
static uint64_t real_place(const CodeRange *code, uint64_t address) {
    uint32_t word = arm_word(code, address);
    if (address % ARM_PAGE_BYTES > 2 * (uint64_t)ARM_INSTRUCTION_BYTES || !arm_is_far_branch(word))
        return address;
    uint64_t veneer = arm_branch_target(word, address);
    uint64_t back = veneer + ARM_INSTRUCTION_BYTES;
    return arm_is_memory_access(arm_word(code, veneer)) &&
                   arm_is_far_branch(arm_word(code, back)) &&
                   arm_branch_target(arm_word(code, back), back) == address + ARM_INSTRUCTION_BYTES
               ? veneer
               : address;
}

static uint32_t real_word(const CodeRange *code, uint64_t address) {
    return arm_word(code, real_place(code, address));
}

static bool starts_erratum_veneer(const CodeRange *code, uint64_t address) {
    uint64_t back = address + ARM_INSTRUCTION_BYTES;
    uint32_t jump = arm_word(code, back);
    return arm_is_far_branch(jump) &&
           real_place(code, arm_branch_target(jump, back) - ARM_INSTRUCTION_BYTES) == address;
}

// Veneers lie among other code, after a jump over them and a `nop`.
static bool is_of_erratum_veneer(const CodeRange *code, uint64_t address) {
    return starts_erratum_veneer(code, address) ||
           (arm_is_far_branch(arm_word(code, address)) &&
            (starts_erratum_veneer(code, address - ARM_INSTRUCTION_BYTES) ||
             (arm_is_hint(arm_word(code, address + ARM_INSTRUCTION_BYTES)) &&
              starts_erratum_veneer(code, address + 2 * (uint64_t)ARM_INSTRUCTION_BYTES))));
}

// The address of the nearest instruction before `address` that writes the register, or 0.
static uint64_t writer_of(const CodeRange *code, uint64_t address, unsigned number) {
    for (uint64_t back = 1; number != ARM_SP && back <= LONGEST_LOOK_BACK; back++) {
        uint32_t word = real_word(code, address - back * ARM_INSTRUCTION_BYTES);
        if (arm_is_undefined(word))
            break;
        if (arm_writes(word, number))
            return address - back * ARM_INSTRUCTION_BYTES;
    }
    return 0;
}

// The page that the instruction there computes, or 0. To avoid an erratum of the Cortex-A53, a
// linker may turn `adrp` into an `adr` of the same page.
static uint64_t page_at(const CodeRange *code, uint64_t address) {
    uint32_t word = arm_word(code, address);
    uint64_t page = arm_is_relative_address(word) ? arm_relative_address(word, address) : 0;
    return page % ARM_PAGE_BYTES == 0 ? page : 0;
}

// What the instruction would add to a page in its source register.
static bool read_page_offset(uint32_t word, AddressOperand *out) {
    ArmAccess access;
    if ((word & 0xffc00000) == 0x91000000)
        *out = (AddressOperand){(uint64_t)arm_addend(word), ADDRESS_TAKEN};
    else if ((word & 0x3b000000) == 0x39000000 && arm_read_access(word, &access))
        *out = (AddressOperand){(uint64_t)access.offset,
                                access.loads ? ADDRESS_LOADED : ADDRESS_STORED};
    else
        return false;
    return true;
}

bool aarch64_join_page_and_offset(const CodeRange *code, uint64_t page_place, uint64_t offset_place,
                                  AddressOperand *out) {
    uint64_t page = page_at(code, page_place);
    if (!page || !read_page_offset(real_word(code, offset_place), out))
        return false;
    out->address += page;
    return true;
}

static bool read_operand(const CodeRange *code, uint64_t address, AddressOperand *out) {
    uint32_t word = real_word(code, address);
    if (arm_is_relative_address(word)) {
        *out = (AddressOperand){arm_relative_address(word, address), ADDRESS_TAKEN};
        return !page_at(code, address);
    }
    if ((word & 0x3b000000) == 0x18000000) { // a load of a literal
        *out = (AddressOperand){address +
                                    (uint64_t)arm_signed_bits(word, 5, 19) * ARM_INSTRUCTION_BYTES,
                                ADDRESS_LOADED};
        return true;
    }
    return read_page_offset(word, out) &&
           aarch64_join_page_and_offset(code, writer_of(code, address, arm_source(word)), address,
                                        out);
}

// A slot that the dynamic linker fills is empty in the file, and stays a load.
static void look_through_got(const CodeRange *code, AddressOperand *operand) {
    Bytes slot = bytes_part(code->got, operand->address - code->got_address, sizeof(uint64_t));
    if (operand->use == ADDRESS_LOADED && slot.size == sizeof(uint64_t) && load_u64(slot.data))
        *operand = (AddressOperand){load_u64(slot.data), ADDRESS_TAKEN};
}

// What a branch through a register jumps to, or the slot that it has loaded that from.
static bool read_indirect_target(const CodeRange *code, uint64_t address, AddressOperand *out) {
    uint64_t writer = writer_of(code, address, arm_source(arm_word(code, address)));
    return writer && read_operand(code, writer, out);
}

// Where the branch to `target` ends up. A veneer is "adrp x16; add x16; br x16", or
// "ldr x16, LITERAL; br x16".
static uint64_t past_veneer(const CodeRange *code, uint64_t target) {
    if (code->bytes.size < BRANCH_REACH * 7 / 8)
        return target;
    uint64_t jump = target + (page_at(code, target) ? 2U : 1U) * (uint64_t)ARM_INSTRUCTION_BYTES;
    AddressOperand operand;
    if (arm_word(code, jump) != (0xd61f0000 | ARM_STUB_ADDRESS << 5) ||
        !read_indirect_target(code, jump, &operand))
        return target;
    Bytes literal = code_from(code, operand.address);
    return operand.use == ADDRESS_TAKEN       ? operand.address
           : literal.size >= sizeof(uint64_t) ? load_u64(literal.data)
                                              : target;
}

static InstructionKind kind_of(uint32_t word) {
    if (arm_is_call(word))
        return INSTRUCTION_CALL;
    if (arm_is_return(word))
        return INSTRUCTION_RETURN;
    if (arm_is_far_branch(word) || arm_is_register_branch(word))
        return INSTRUCTION_JUMP;
    if (arm_is_conditional_branch(word) || arm_is_testing_branch(word))
        return INSTRUCTION_CONDITIONAL_JUMP;
    return arm_is_trap(word)   ? INSTRUCTION_TRAP
           : arm_is_hint(word) ? INSTRUCTION_NOP
                               : INSTRUCTION_OTHER;
}

// All that both `decode` and `outline` need.
static bool read_instruction(const CodeRange *code, uint64_t address, Instruction *out) {
    Bytes bytes = code_from(code, real_place(code, address));
    if (bytes.size < ARM_INSTRUCTION_BYTES || address % ARM_INSTRUCTION_BYTES != 0)
        return false;
    uint32_t word = load_u32(bytes.data);
    *out = (Instruction){address, bytes.data, ARM_INSTRUCTION_BYTES, kind_of(word),
                         arm_branch_target(word, address)};
    // LLVM ends a Haskell block with a call and a `ret`. The call never returns, so the two are a
    // jump. C code cannot look like this, since the call overwrites the address that `ret` needs.
    if (out->kind == INSTRUCTION_CALL && arm_word(code, instruction_end(out)) == ARM_RET) {
        out->kind = INSTRUCTION_JUMP;
        out->size += ARM_INSTRUCTION_BYTES;
    }
    if (arm_is_far_branch(word))
        out->target = past_veneer(code, out->target);
    if (out->kind == INSTRUCTION_OTHER && read_operand(code, address, out->operands)) {
        look_through_got(code, out->operands);
        out->operand_count = 1;
    }
    // Making room on the C stack says nothing about what the code computes.
    bool uses_c_stack =
        arm_is_arithmetic(word) && (arm_source(word) == ARM_SP || arm_source(word) == ARM_FP);
    out->has_constant =
        out->operand_count == 0 && !uses_c_stack && arm_read_constant(word, &out->constant);
    return true;
}

static bool holds_limit(const CodeRange *code, uint64_t address, unsigned number) {
    uint32_t load = arm_word(code, writer_of(code, address, number));
    ArmAccess access;
    return number == ARM_STG_SP_LIMIT ||
           (arm_read_access(load, &access) && arm_source(load) == ARM_STG_BASE &&
            access.offset == STG_HEAP_LIMIT_OFFSET);
}

// GHC checks the stack with `cmp x17, x28; b.lo`. For the heap it first loads the limit, and then
// has `cmp x21, x17; b.hi`, or with LLVM `cmp x9, x21; b.lo`. The opposites are `b.hs` and `b.ls`.
static void read_limit_check(const CodeRange *code, uint32_t word, Instruction *out) {
    enum { HIGHER_OR_SAME = 2, LOWER_OR_SAME = 9 };
    uint32_t condition = arm_bits(word, 0, 4);
    out->checks_limit = (word & 0xffe0fc1f) == 0xeb00001f &&
                        (holds_limit(code, out->address, arm_source(word)) ||
                         holds_limit(code, out->address, arm_bits(word, 16, 5)));
    out->jumps_if_room = arm_is_conditional_branch(word) &&
                         (condition == HIGHER_OR_SAME || condition == LOWER_OR_SAME);
}

bool aarch64_decode(const CodeRange *code, uint64_t address, Instruction *out) {
    if (!read_instruction(code, address, out))
        return false;
    uint32_t word = load_u32(out->code);
    if (arm_is_register_branch(word) && !arm_is_return(word))
        out->operand_count = read_indirect_target(code, address, out->operands);
    // Exclusive loads and stores, and `cas`; `swp`, `ldadd` and their like.
    out->is_atomic = (word & 0x3f800000) == 0x08000000 || (word & 0x3fa00000) == 0x08a00000 ||
                     ((word & 0x3f200c00) == 0x38200000 && arm_bits(word, 12, 4) <= 8);
    // See arm_probe_decode_insn in Linux's arch/arm64/kernel/probes/decode-insn.c.
    out->is_emulated = instruction_branches(out) || arm_is_relative_address(word);
    // `mov` from R1 to R6, or `fmov` from one of d8 to d15, with which GHC's own code generator
    // starts.
    out->copies_argument =
        ((word & 0x7fe0ffe0) == 0x2a0003e0 && arm_bits(word, 16, 5) - ARM_STG_R1 < 6) ||
        ((word & 0xffbffc00) == 0x1e204000 && arm_source(word) / 8 == 1);
    read_limit_check(code, word, out);
    return true;
}

// The bits of it that are the same wherever it was linked.
static uint32_t shape_of(const CodeRange *code, const Instruction *instruction) {
    uint32_t word = load_u32(instruction->code);
    if (arm_is_relative_address(word))
        return word & 0x1f00001f;
    if (instruction->target)
        return word & (arm_is_far_branch(word) ? 0xfc000000
                       : arm_bits(word, 25, 1) ? 0xfff8001f
                                               : 0xff00001f);
    // A symbol that is exported is loaded from the table, and one that is not is computed.
    if (instruction->operand_count > 0)
        return instruction->operands[0].use == ADDRESS_TAKEN ? arm_destination(word)
                                                             : word & 0xffc003ff;
    // A 64-bit constant takes four instructions. It may be a type's fingerprint, which changes with
    // the id of the type's unit.
    bool is_of_long_constant = false;
    for (uint64_t i = 0; i < 4 && arm_is_wide_move(word); i++) {
        uint32_t later = arm_word(code, instruction->address + i * ARM_INSTRUCTION_BYTES);
        if (i > 0 && !arm_is_movk(later))
            break;
        is_of_long_constant |= arm_is_movk(later) && arm_bits(later, 21, 2) == 3;
    }
    return is_of_long_constant ? word & 0xffe0001f : word;
}

static bool is_stg_pointer(unsigned number) {
    return number == ARM_STG_SP || number == ARM_STG_HP || number == ARM_STG_BASE;
}

bool aarch64_outline(const CodeRange *code, uint64_t address, AbsoluteRange absolute,
                     Outline *out) {
    Instruction instruction;
    if (!read_instruction(code, address, &instruction))
        return false;
    uint32_t word = load_u32(instruction.code);
    uint32_t shape = shape_of(code, &instruction);
    *out = (Outline){
        instruction.size,
        instruction.kind == INSTRUCTION_NOP || arm_is_undefined(word) ||
            is_of_erratum_veneer(code, address),
        instruction.target && instruction.kind != INSTRUCTION_CALL, .shape = hash_mix(0, shape),
        .constant = instruction.has_constant && shape == word ? (uint64_t)instruction.constant : 0};
    if (instruction.target || instruction.operand_count > 0)
        out->addresses[out->address_count++] =
            instruction.target ? instruction.target : instruction.operands[0].address;
    // After a failed heap check, the size that was wanted is stored in the register table.
    uint32_t next = real_word(code, instruction_end(&instruction));
    out->is_bookkeeping =
        arm_is_arithmetic(word)
            ? is_stg_pointer(arm_source(word)) || is_stg_pointer(arm_destination(word))
            : arm_is_memory_access(next) && arm_source(next) == ARM_STG_BASE;
    return true;
}

bool aarch64_next_reference(const CodeRange *code, uint64_t *address, uint64_t end,
                            Reference *out) {
    Instruction instruction;
    for (uint64_t at = *address + -*address % ARM_INSTRUCTION_BYTES;
         at < end && read_instruction(code, at, &instruction); at += instruction.size) {
        if (instruction.target)
            *out =
                (Reference){instruction.target, at,
                            instruction.kind == INSTRUCTION_CALL ? REFERENCE_CALL : REFERENCE_JUMP};
        else if (instruction.operand_count > 0 && instruction.operands[0].use == ADDRESS_TAKEN)
            *out = (Reference){instruction.operands[0].address, at, REFERENCE_ADDRESS};
        else
            continue;
        *address = instruction_end(&instruction);
        return true;
    }
    return false;
}
