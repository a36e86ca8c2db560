#include "arch/x86_64/parts.h"

#define OPERAND_SIZE_PREFIX 0x66
#define TWO_BYTE_ESCAPE 0x0f
#define REX_WIDE 8
#define REX_HIGH_REG 4
#define REX_HIGH_INDEX 2
#define REX_HIGH_BASE 1
#define MAX_PREFIXES 4

// What follows each opcode, sixteen to a row:
//   .  nothing        m  ModRM          b  an 8-bit immediate     z  a 16- or 32-bit one
//   B  ModRM and b    Z  ModRM and z    v  z, or a 64-bit one     t  ModRM, and for `test` b or z
//   j  an 8-bit jump  J  a 32-bit jump  c  a 32-bit call          p  it is a prefix
//   n  a nop          N  ModRM; a nop   ?  left to capstone
static const char one_byte_forms[] = "mmmmbz??mmmmbz??" // 00
                                     "mmmmbz??mmmmbz??"
                                     "mmmmbz??mmmmbzp?"
                                     "mmmmbz??mmmmbz??"
                                     "????????????????" // 40
                                     "................"
                                     "???m??p??Z?B????"
                                     "jjjjjjjjjjjjjjjj"
                                     "BZ?Bmmmmmmmm?m??" // 80
                                     "n???????..??????"
                                     "????????bz??????"
                                     "bbbbbbbbvvvvvvvv"
                                     "BB?.??BZ????n???" // c0
                                     "mmmm????????????"
                                     "????????cJ?j????"
                                     "p?pp??tt??????mm";

static const char two_byte_forms[] = "????????????????" // 00
                                     "mmmmmmmm???????N"
                                     "????????mmmmmmmm"
                                     "????????????????"
                                     "mmmmmmmmmmmmmmmm" // 40
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "??????????????mm"
                                     "JJJJJJJJJJJJJJJJ" // 80
                                     "mmmmmmmmmmmmmmmm"
                                     "???m???????????m"
                                     "mm????mmm???mmmm"
                                     "mm??????????????" // c0
                                     "??????m?????????"
                                     "???????????????m"
                                     "????????????????";

// Moves `at` past the ModRM and SIB bytes, and returns the size of the displacement.
static size_t measure_modrm(const uint8_t *code, size_t *at, uint8_t rex, Parts *parts) {
    uint8_t modrm = code[(*at)++];
    unsigned mode = modrm >> 6;
    unsigned base = modrm & 7;
    unsigned high = rex & REX_HIGH_BASE ? 8 : 0;
    unsigned operand = base | high;
    parts->reg = (uint8_t)((modrm >> 3 & 7) | (rex & REX_HIGH_REG ? 8 : 0));
    parts->base = (uint8_t)operand;
    parts->works_on_pointer =
        mode == 3 ? operand == NUMBER_RBP || operand == NUMBER_R12 || operand == NUMBER_RSP
                  : operand == NUMBER_R13;
    if (mode == 3)
        return 0;
    parts->is_in_memory = true;
    parts->is_rip_relative = mode == 0 && base == 5;
    bool has_index = base == 4 && ((code[*at] >> 3 & 7) != 4 || rex & REX_HIGH_INDEX);
    if (base == 4)
        base = code[(*at)++] & 7;
    parts->base = (uint8_t)(has_index || (mode == 0 && base == 5) ? NO_NUMBER : base | high);
    return mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0;
}

static size_t immediate_size(char form, size_t usual, bool is_wide) {
    switch (form) {
    case 'b':
    case 'B':
    case 'j':
        return 1;
    case 'z':
    case 'Z':
        return usual;
    case 'v':
        return is_wide ? 8 : usual;
    case 'c':
    case 'J':
        return 4;
    default:
        return 0;
    }
}

static uint64_t load_signed(const uint8_t *at, size_t size) {
    if (size == 0 || size == sizeof(uint64_t))
        return size ? load_u64(at) : 0;
    unsigned unused = 64 - 8 * (unsigned)size;
    return (uint64_t)((int64_t)(load_u64(at) << unused) >> unused);
}

bool x86_64_measure(Bytes range, Parts *out) {
    uint8_t copy[2 * MAX_INSTRUCTION_BYTES];
    const uint8_t *code = range.data;
    if (range.size == 0)
        return false;
    if (range.size < sizeof copy)
        code = memcpy(memset(copy, 0, sizeof copy), range.data, range.size);
    size_t at = 0;
    bool is_narrow = false;
    for (; at < MAX_PREFIXES && one_byte_forms[code[at]] == 'p'; at++)
        is_narrow |= code[at] == OPERAND_SIZE_PREFIX;
    uint8_t rex = (code[at] & 0xf0) == 0x40 ? code[at++] : 0;
    bool is_escaped = code[at] == TWO_BYTE_ESCAPE;
    at += is_escaped;
    uint8_t opcode = code[at++];
    char form = (is_escaped ? two_byte_forms : one_byte_forms)[opcode];
    if (form == 't' && (code[at] >> 3 & 7) < 2)
        form = opcode & 1 ? 'Z' : 'B';
    *out = (Parts){form, opcode, is_escaped, rex & REX_WIDE,
                   .base = (uint8_t)((opcode & 7) | (rex & REX_HIGH_BASE ? 8 : 0))};
    bool has_modrm = form == 'm' || form == 'B' || form == 'Z' || form == 't' || form == 'N';
    size_t displacement_size = has_modrm ? measure_modrm(code, &at, rex, out) : 0;
    out->immediate_size =
        (uint8_t)immediate_size(form, is_narrow && !out->is_wide ? 2 : 4, out->is_wide);
    out->size = (uint8_t)(at + displacement_size + out->immediate_size);
    out->head = load_u64(code) << (64 - 8 * MIN(at, 8));
    out->displacement = load_signed(code + at, displacement_size);
    out->immediate = load_signed(code + at + displacement_size, out->immediate_size);
    return form != '?' && form != 'p' && out->size <= range.size;
}
