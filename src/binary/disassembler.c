#include "binary/disassembler.h"

typedef struct {
    csh handle;
    cs_insn *instruction;
} Decoder;

static void decoder_destroy(void *pointer) {
    Decoder *decoder = pointer;
    cs_free(decoder->instruction, 1);
    cs_close(&decoder->handle);
    g_free(decoder);
}

static Decoder *thread_decoder(void) {
    static GPrivate slot = G_PRIVATE_INIT(decoder_destroy);
    Decoder *decoder = g_private_get(&slot);
    if (decoder)
        return decoder;
    decoder = g_new0(Decoder, 1);
    if (cs_open(CS_ARCH_X86, CS_MODE_64, &decoder->handle) != CS_ERR_OK)
        g_error("capstone was built without x86 support");
    cs_option(decoder->handle, CS_OPT_DETAIL, CS_OPT_ON);
    cs_option(decoder->handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
    decoder->instruction = cs_malloc(decoder->handle);
    g_private_set(&slot, decoder);
    return decoder;
}

const cs_insn *disassemble(const Binary *binary, uint64_t address) {
    Decoder *decoder = thread_decoder();
    Bytes code = binary_from(binary, address);
    bool decoded = code.size > 0 && cs_disasm_iter(decoder->handle, &code.data, &code.size,
                                                   &address, decoder->instruction);
    return decoded ? decoder->instruction : NULL;
}

bool instruction_is_in(const cs_insn *instruction, cs_group_type group) {
    return memchr(instruction->detail->groups, (int)group, instruction->detail->groups_count);
}

uint64_t instruction_branch_target(const cs_insn *instruction) {
    const cs_x86 *x86 = &instruction->detail->x86;
    bool branches =
        instruction_is_in(instruction, CS_GRP_JUMP) || instruction_is_in(instruction, CS_GRP_CALL);
    return branches && x86->op_count == 1 && x86->operands[0].type == X86_OP_IMM
               ? (uint64_t)x86->operands[0].imm
               : 0;
}

uint64_t operand_address(const cs_insn *instruction, const cs_x86_op *operand) {
    if (operand->type == X86_OP_IMM)
        return (uint64_t)operand->imm;
    if (operand->type != X86_OP_MEM || operand->mem.index != X86_REG_INVALID)
        return 0;
    if (operand->mem.base == X86_REG_RIP)
        return instruction->address + instruction->size + (uint64_t)operand->mem.disp;
    return operand->mem.base == X86_REG_INVALID ? (uint64_t)operand->mem.disp : 0;
}
