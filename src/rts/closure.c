// A function has more below its InfoTable. Counting in bytes from the code:
//
//   -24   its pattern of arguments, then its arity
//   -32   their bitmap or the offset of one, if the pattern is none of the usual
//
// A profiled build puts 16 bytes between these and the table. See SRT_IN_OWN_WORD for one more word
// that some builds have.
//
// What counts as a pointer in each of the runtime's own closures is what rts/sm/Scav.c follows.
#include "rts/closure.h"

#include "rts/info_table.h"

#define MAX_BITMAP_SIZE (1U << 16)
#define MAX_FIELDS (1U << 20)

// rts/include/rts/storage/FunTypes.h
enum {
    PATTERN_SMALL_BITMAP = 0,
    PATTERN_LARGE_BITMAP = 1,
    PATTERN_ONE_POINTER = 5,
    PATTERN_TWO_WORDS = 12,
    PATTERN_THREE_WORDS = 16,
    PATTERN_FOUR_POINTERS = 24,
    PATTERN_EIGHT_POINTERS = 28,
};

static Bitmap small_bitmap(uint64_t size, uint64_t bits) {
    return (Bitmap){size, g_memdup2(&bits, sizeof bits)};
}

static Bitmap unpack_bitmap(uint64_t word) {
    return small_bitmap(word % (1U << SMALL_BITMAP_SIZE_BITS), word >> SMALL_BITMAP_SIZE_BITS);
}

static bool read_large_bitmap(const Memory *memory, uint64_t code, uint64_t offset, Bitmap *out) {
    uint64_t address = code + (uint64_t)(int32_t)(uint32_t)offset;
    uint64_t size = memory_field(memory, address, WORD);
    if (size == 0 || size > MAX_BITMAP_SIZE)
        return false;
    size_t bytes = (size + 63) / 64 * WORD;
    g_autofree uint64_t *bits = g_malloc(bytes);
    if (!memory_read(memory, address + WORD, bits, bytes))
        return false;
    *out = (Bitmap){size, g_steal_pointer(&bits)};
    return true;
}

// The patterns of two and of three words count in binary, from no pointers to all, with the first
// argument as the highest digit.
static Bitmap counted_pattern(uint32_t size, uint32_t number) {
    uint64_t bits = 0;
    for (uint32_t i = 0; i < size; i++)
        bits |= (uint64_t)(~number >> (size - 1 - i) & 1) << i;
    return small_bitmap(size, bits);
}

static bool read_arguments(const Memory *memory, const RtsLayout *layout, uint64_t code,
                           Bitmap *out) {
    uint64_t fields = code - sizeof(InfoTable) - layout->header_extra - WORD;
    uint32_t pattern = (uint32_t)memory_field(memory, fields, 4);
    uint64_t bitmap = fields - (layout->has_srt_word ? 2 * WORD : WORD);
    if (pattern == PATTERN_LARGE_BITMAP)
        return read_large_bitmap(memory, code, memory_field(memory, bitmap, WORD), out);
    if (pattern == PATTERN_SMALL_BITMAP)
        *out = unpack_bitmap(memory_field(memory, bitmap, WORD));
    else if (pattern < PATTERN_TWO_WORDS)
        *out = small_bitmap(pattern == PATTERN_ONE_POINTER, 0);
    else if (pattern < PATTERN_THREE_WORDS)
        *out = counted_pattern(2, pattern - PATTERN_TWO_WORDS);
    else if (pattern < PATTERN_FOUR_POINTERS)
        *out = counted_pattern(3, pattern - PATTERN_THREE_WORDS);
    else if (pattern <= PATTERN_EIGHT_POINTERS)
        *out = small_bitmap(4 + pattern - PATTERN_FOUR_POINTERS, 0);
    return pattern <= PATTERN_EIGHT_POINTERS;
}

static bool read_frame(const Memory *memory, uint64_t code, const InfoTable *table,
                       ClosureInfo *out) {
    if (table->type == TYPE_RET_FUN || table->type == TYPE_RET_BCO)
        return true;
    if (table->type != TYPE_RET_BIG)
        out->bitmap = unpack_bitmap(table->bitmap);
    else if (!read_large_bitmap(memory, code, table->pointers, &out->bitmap))
        return false;
    out->words = 1 + (uint32_t)out->bitmap.size;
    return true;
}

// Sets the size of the types whose closures are all alike.
static bool read_fields(const InfoTable *table, uint32_t header, ClosureInfo *out) {
    uint32_t type = table->type;
    uint32_t pointers = table->pointers;
    uint32_t others = table->others;
    if (type == TYPE_THUNK_SELECTOR || type_is_indirection(type)) {
        pointers = 1;
        others = 0;
    } else if (type == TYPE_WEAK) { // the rest are alive only while its key is
        pointers = 1;
        others = WEAK_WORDS - 2;
    } else if (type > TYPE_THUNK_SELECTOR && type != TYPE_BLOCKING_QUEUE &&
               (type < TYPE_MVAR_CLEAN || type > TYPE_TVAR) &&
               (type < TYPE_MUT_VAR_CLEAN || type > TYPE_MUT_PRIM)) {
        return true;
    }
    if (pointers > MAX_FIELDS || others > MAX_FIELDS)
        return false;
    out->first_pointer =
        header + (type_is_thunk(type) ? 1 : 0); // a thunk keeps a word for its value
    out->pointers = pointers;
    out->words = out->first_pointer + pointers + others;
    return true;
}

static uint64_t srt_offset(const Memory *memory, const RtsLayout *layout, uint64_t code,
                           const InfoTable *table) {
    if (table->srt != SRT_IN_OWN_WORD)
        return (uint64_t)table->srt;
    uint64_t below =
        sizeof *table + layout->header_extra + (type_is_function(table->type) ? 2 * WORD : WORD);
    return (uint64_t)(int32_t)memory_field(memory, code - below, 4);
}

bool closure_info_read(const Memory *memory, const RtsLayout *layout, uint64_t code,
                       ClosureInfo *out) {
    InfoTable table;
    if (!info_table_read(memory, code, &table) || table.type == 0 ||
        table.type >= CLOSURE_TYPE_COUNT)
        return false;
    *out = (ClosureInfo){table.type};
    bool has_srt =
        type_has_own_code(table.type) || table.type == TYPE_RET_SMALL || table.type == TYPE_RET_BIG;
    if (has_srt && table.srt != 0)
        out->srt = code + srt_offset(memory, layout, code, &table);
    if (type_is_frame(table.type))
        return read_frame(memory, code, &table, out);
    return read_fields(&table, 1 + closure_extra_words(layout), out) &&
           (!type_is_function(table.type) || read_arguments(memory, layout, code, &out->bitmap));
}

void closure_info_clear(ClosureInfo *info) {
    g_free((void *)info->bitmap.bits);
    info->bitmap = (Bitmap){0};
}

// The threaded runtime adds a count of updates to each entry.
uint32_t closure_log_stride(const RtsLayout *layout) {
    return LOG_ENTRY_POINTERS + layout->is_threaded;
}

// StgTSO, in rts/include/rts/storage/TSO.h. After its capability come its transaction, from GHC
// 9.6 its label, the exceptions thrown to it, and the queues of its black holes. Then come its
// allocation limit, the size of its stack, and if profiled its cost centre. Its link in the list of
// all threads keeps nothing alive.
static ClosureShape thread_shape(const RtsLayout *layout, const uint64_t *fields,
                                 uint64_t available) {
    uint64_t transaction = (TSO_TRANSACTION + layout->tso_shift) / WORD;
    uint64_t pointers = layout->version >= 90600 ? 4 : 3;
    ClosureShape shape = {transaction + pointers + 2 + (layout->header_extra > 0)};
    if (shape.words > available)
        return shape;
    uint16_t why;
    memcpy(&why, (const uint8_t *)fields + layout->tso_why_blocked, sizeof why);
    bool waits_for_closure = why == NOT_BLOCKED || why == BLOCKED_ON_MVAR ||
                             why == BLOCKED_ON_BLACK_HOLE || why == BLOCKED_ON_THROW_TO ||
                             why == BLOCKED_ON_READ_MVAR;
    bool lacks_label = pointers == 4 && fields[transaction + 1] == 0;
    shape.pointers[0] = (WordRange){TSO_STACK / WORD, 1};
    shape.pointers[1] = (WordRange){TSO_QUEUE_LINK / WORD, 1};
    shape.pointers[2] = (WordRange){(TSO_BLOCK_INFO + layout->tso_shift) / WORD, waits_for_closure};
    shape.pointers[3] = (WordRange){transaction, lacks_label ? 1 : pointers};
    shape.pointers[4] = (WordRange){transaction + 2, lacks_label ? 2 : 0};
    return shape;
}

// How many words must be there before the closure's size can be read.
static uint64_t fixed_words(uint32_t type) {
    switch (type) {
    case TYPE_BCO:
        return 5;
    case TYPE_AP:
    case TYPE_AP_STACK:
    case TYPE_CONTINUATION:
        return 4;
    case TYPE_ARR_WORDS:
    case TYPE_SMALL_MUT_ARR_PTRS_CLEAN ... TYPE_COMPACT_NFDATA:
        return 2;
    default:
        return 3;
    }
}

// As if the build were not profiled. `f` is the closure, and `address` is where the target has it.
// Lengths are cut to 40 bits, more than any heap, so that no sum overflows.
static ClosureShape unprofiled_shape(const RtsLayout *layout, uint32_t type, uint64_t address,
                                     const uint64_t *f, uint64_t available) {
    const uint64_t most = UINT64_C(1) << 40;
    switch (type) {
    case TYPE_BCO:
        return (ClosureShape){f[4] >> 32, {{1, 3}}};
    case TYPE_AP:
        return (ClosureShape){4 + (f[2] >> 32), {{3, 1}}, .arguments = {4, f[2] >> 32}};
    case TYPE_PAP:
        return (ClosureShape){
            3 + (f[1] >> 32), {{PAP_FUNCTION / WORD, 1}}, .arguments = {3, f[1] >> 32}};
    case TYPE_AP_STACK:
        return (ClosureShape){4 + MIN(f[2], most), {{3, 1}}, .frames = {4, f[2]}};
    case TYPE_CONTINUATION:
        return (ClosureShape){4 + MIN(f[3], most), .frames = {4, f[3]}};
    case TYPE_ARR_WORDS:
        return (ClosureShape){2 +
                              (MIN(f[BYTE_ARRAY_LENGTH / WORD], most * WORD) + WORD - 1) / WORD};
    case TYPE_MUT_ARR_PTRS_CLEAN ... TYPE_MUT_ARR_PTRS_FROZEN_CLEAN:
        return (ClosureShape){3 + MIN(f[2], most), {{3, f[1]}}};
    case TYPE_SMALL_MUT_ARR_PTRS_CLEAN ... TYPE_SMALL_MUT_ARR_PTRS_FROZEN_CLEAN:
        return (ClosureShape){2 + MIN(f[1], most), {{2, f[1]}}};
    case TYPE_TSO:
        return thread_shape(layout, f, available);
    case TYPE_STACK: {
        StackChunk chunk =
            stack_chunk(address, 0, f[CHUNK_SIZE_IN_WORDS / WORD], f[CHUNK_SP / WORD]);
        uint64_t words = (chunk.end - address) / WORD;
        uint64_t top = (chunk.sp - address) / WORD;
        return (ClosureShape){words, .frames = {top, words - top}};
    }
    case TYPE_TREC_CHUNK: {
        uint64_t stride = closure_log_stride(layout);
        return (ClosureShape){
            LOG_FIRST_ENTRY / WORD + LOG_ENTRIES * stride,
            {{LOG_PREVIOUS / WORD, 1}},
            .log = {LOG_FIRST_ENTRY / WORD, MIN(f[LOG_COUNT / WORD], most) * stride}};
    }
    case TYPE_COMPACT_NFDATA: // the size is that of the whole region
        return (ClosureShape){MIN(f[1], most)};
    default:
        return (ClosureShape){0};
    }
}

static bool move_range(WordRange *range, uint64_t extra, uint64_t words) {
    if (range->count == 0)
        return true;
    bool fits = range->first <= words && range->count <= words - range->first;
    range->first += extra;
    return fits;
}

bool closure_shape(const RtsLayout *layout, const ClosureInfo *info, uint64_t address,
                   const uint64_t *words, uint64_t available, ClosureShape *out) {
    if (type_is_frame(info->type))
        return false;
    if (info->words > 0) {
        *out = (ClosureShape){info->words, {{info->first_pointer, info->pointers}}};
        return info->words <= available;
    }
    uint64_t extra = closure_extra_words(layout);
    if (available < extra + fixed_words(info->type))
        return false;
    *out = unprofiled_shape(layout, info->type, address + extra * WORD, words + extra,
                            available - extra);
    bool is_sound =
        out->words >= fixed_words(info->type) && move_range(&out->frames, extra, out->words) &&
        move_range(&out->arguments, extra, out->words) && move_range(&out->log, extra, out->words);
    for (int i = 0; i < MAX_POINTER_RANGES; i++)
        is_sound = is_sound && move_range(&out->pointers[i], extra, out->words);
    out->words += info->type == TYPE_COMPACT_NFDATA ? 0 : extra;
    return is_sound && (out->words <= available || info->type == TYPE_COMPACT_NFDATA);
}

Bitmap closure_bytecode_bitmap(const RtsLayout *layout, const uint64_t *words, uint64_t available) {
    uint64_t at = closure_position(layout, BCO_FRAME_WORDS);
    if (available <= at || words[at] > MAX_BITMAP_SIZE || (words[at] + 63) / 64 >= available - at)
        return (Bitmap){0};
    return (Bitmap){words[at], words + at + 1};
}

uint64_t closure_thread_label(const RtsLayout *layout) {
    return layout->version >= 90600 ? closure_position(layout, TSO_LABEL + layout->tso_shift) : 0;
}
