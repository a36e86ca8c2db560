#include "arch/disassembler.h"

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

static Decoder *thread_decoder(Architecture architecture) {
    static GPrivate slots[] = {G_PRIVATE_INIT(decoder_destroy), G_PRIVATE_INIT(decoder_destroy)};
    Decoder *decoder = g_private_get(&slots[architecture]);
    if (decoder)
        return decoder;
    decoder = g_new0(Decoder, 1);
    bool is_x86 = architecture == ARCHITECTURE_X86_64;
    if (cs_open(is_x86 ? CS_ARCH_X86 : CS_ARCH_ARM64, is_x86 ? CS_MODE_64 : CS_MODE_LITTLE_ENDIAN,
                &decoder->handle) != CS_ERR_OK)
        g_error("capstone was built without x86 or arm64 support");
    if (is_x86) {
        cs_option(decoder->handle, CS_OPT_DETAIL, CS_OPT_ON);
        cs_option(decoder->handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
    }
    decoder->instruction = cs_malloc(decoder->handle);
    g_private_set(&slots[architecture], decoder);
    return decoder;
}

const cs_insn *disassemble(Architecture architecture, Bytes code, uint64_t address) {
    Decoder *decoder = thread_decoder(architecture);
    bool decoded = code.size > 0 && cs_disasm_iter(decoder->handle, &code.data, &code.size,
                                                   &address, decoder->instruction);
    return decoded ? decoder->instruction : NULL;
}

char *disassembly_text(const cs_insn *instruction, const char *const names[][2], size_t count) {
    g_autoptr(GString) operands = g_string_new(instruction->op_str);
    for (size_t i = 0; i < count; i++)
        g_string_replace(operands, names[i][0], names[i][1], 0);
    return g_strdup_printf("%-7s %s", instruction->mnemonic, operands->str);
}
