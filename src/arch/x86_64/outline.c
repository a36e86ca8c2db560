// Capstone takes a microsecond for an instruction, and the modules that one profile touches have
// millions. So the common instructions are measured here by table, and capstone gets the rest.
//
// An instruction is: prefixes, an opcode of one or two bytes, perhaps a ModRM byte that may call
// for a SIB byte and a displacement, and perhaps an immediate (Intel's manual, volume 2, chapter
// 2).
#include "arch/outline.h"
#include "arch/x86_64/machine.h"

#define OPERAND_SIZE_PREFIX 0x66
#define TWO_BYTE_ESCAPE 0x0f
#define REX_WIDE 8
#define REX_HIGH_BASE 1
#define MAX_PREFIXES 4
#define ALWAYS 16 // beside the sixteen conditions of a jump

// As instructions number them.
enum { RSP = 4, RBP = 5, R12 = 12, R13 = 13 };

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

// Where the parts of an instruction lie. The displacement and the immediate come last.
typedef struct {
    char form;
    uint8_t opcode;
    size_t head_size;
    size_t displacement_size;
    size_t immediate_size;
    bool is_rip_relative;
    bool works_on_pointer; // Sp, Hp or C's stack pointer; or a field of BaseReg
} Parts;

static void measure_modrm(const uint8_t *code, uint8_t rex, Parts *parts) {
    uint8_t modrm = code[parts->head_size++];
    unsigned mode = modrm >> 6;
    unsigned base = modrm & 7;
    unsigned operand = base | (rex & REX_HIGH_BASE ? 8 : 0);
    parts->works_on_pointer =
        mode == 3 ? operand == RBP || operand == R12 || operand == RSP : operand == R13;
    if (mode == 3)
        return;
    parts->is_rip_relative = mode == 0 && base == 5;
    if (base == 4)
        base = code[parts->head_size++] & 7;
    parts->displacement_size = mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0;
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

// `code` has MAX_INSTRUCTION_BYTES.
static Parts measure(const uint8_t *code) {
    size_t at = 0;
    bool is_narrow = false;
    for (; at < MAX_PREFIXES && one_byte_forms[code[at]] == 'p'; at++)
        is_narrow |= code[at] == OPERAND_SIZE_PREFIX;
    uint8_t rex = (code[at] & 0xf0) == 0x40 ? code[at++] : 0;
    bool is_escaped = code[at] == TWO_BYTE_ESCAPE;
    at += is_escaped;
    Parts parts = {(is_escaped ? two_byte_forms : one_byte_forms)[code[at]], code[at], at + 1};
    if (parts.form == 't' && (code[at + 1] >> 3 & 7) < 2)
        parts.form = parts.opcode & 1 ? 'Z' : 'B';
    if (parts.form == 'm' || parts.form == 'B' || parts.form == 'Z' || parts.form == 't' ||
        parts.form == 'N')
        measure_modrm(code, rex, &parts);
    parts.immediate_size =
        immediate_size(parts.form, is_narrow && !(rex & REX_WIDE) ? 2 : 4, rex & REX_WIDE);
    return parts;
}

static uint64_t load_signed(const uint8_t *at, size_t size) {
    if (size == 0 || size == sizeof(uint64_t))
        return size ? load_u64(at) : 0;
    unsigned unused = 64 - 8 * (unsigned)size;
    return (uint64_t)((int64_t)(load_u64(at) << unused) >> unused);
}

// Returns what the number adds to the instruction's shape.
static uint64_t take_number(uint64_t number, bool is_address, Outline *out) {
    if (is_address)
        out->addresses[out->address_count++] = number;
    return is_address ? 0 : number;
}

bool x86_64_outline(const CodeRange *range, uint64_t address, AbsoluteRange absolute,
                    Outline *out) {
    Bytes code = code_from(range, address);
    if (code.size == 0)
        return false;
    uint8_t copy[2 * MAX_INSTRUCTION_BYTES];
    const uint8_t *bytes = code.data;
    if (code.size < sizeof copy)
        bytes = memcpy(memset(copy, 0, sizeof copy), code.data, code.size);
    // Some linkers fill gaps with zeros.
    if (bytes[0] == 0 && bytes[1] == 0) {
        *out = (Outline){1, .is_padding = true};
        return true;
    }
    Parts parts = measure(bytes);
    size_t size = parts.head_size + parts.displacement_size + parts.immediate_size;
    if (parts.form == '?' || parts.form == 'p' || size > code.size)
        return false;
    *out = (Outline){(uint8_t)size, parts.form == 'n' || parts.form == 'N',
                     parts.form == 'j' || parts.form == 'J'};
    uint64_t displacement = load_signed(bytes + parts.head_size, parts.displacement_size);
    uint64_t immediate = load_signed(bytes + size - parts.immediate_size, parts.immediate_size);
    if (out->is_jump || parts.form == 'c') {
        // The assembler picks a jump's size by the distance, so only the condition counts.
        take_number(address + size + immediate, true, out);
        out->shape = parts.form == 'c'      ? parts.opcode
                     : parts.opcode >= 0xe0 ? ALWAYS
                                            : parts.opcode & 15;
        return true;
    }
    uint64_t head = load_u64(bytes) << (64 - 8 * MIN(parts.head_size, 8));
    displacement =
        take_number(displacement + (parts.is_rip_relative ? address + size : 0),
                    parts.is_rip_relative || displacement - absolute.start < absolute.size, out);
    out->constant = take_number(immediate, immediate - absolute.start < absolute.size, out);
    // A 64-bit constant may be a type's fingerprint, which changes with the id of the type's unit.
    if (parts.immediate_size == sizeof(uint64_t))
        out->constant = 0;
    out->is_bookkeeping = parts.works_on_pointer;
    out->shape = hash_mix(hash_mix(head, displacement), out->constant);
    return true;
}
