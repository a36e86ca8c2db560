#include "rts/info_table.h"

#define MAX_FRAME_WORDS (1U << 20)
#define MAX_CLOSURE_FIELDS 4096
#define MAX_ARITY 1024
#define ARGUMENT_PATTERNS 32

static bool read_binary(void *binary, uint64_t address, void *out, size_t size) {
    const uint8_t *bytes = binary_at(binary, address, size);
    if (bytes)
        memcpy(out, bytes, size);
    return bytes;
}

Memory binary_memory(const Binary *binary) {
    return (Memory){read_binary, (void *)binary};
}

bool info_table_read(const Memory *memory, uint64_t code, InfoTable *out) {
    return code % SMALLEST_CODE_ALIGNMENT == 0 &&
           memory_read(memory, code - sizeof *out, out, sizeof *out) &&
           info_may_lie_at(code, out->type);
}

uint32_t info_type(const Memory *memory, uint64_t code) {
    InfoTable table;
    return info_table_read(memory, code, &table) ? table.type : 0;
}

static FrameShape small_frame(const InfoTable *table) {
    uint32_t payload = table->bitmap & ((1U << SMALL_BITMAP_SIZE_BITS) - 1);
    bool has_stray_bits = table->bitmap >> SMALL_BITMAP_SIZE_BITS >> payload != 0;
    return has_stray_bits ? (FrameShape){0} : (FrameShape){table->type, 1 + payload};
}

static FrameShape big_frame(const Memory *memory, uint64_t code, const InfoTable *table) {
    uint64_t bitmap = code + load_displacement((const uint8_t *)&table->bitmap);
    uint64_t payload = memory_field(memory, bitmap, WORD);
    if (payload == 0 || payload >= MAX_FRAME_WORDS)
        return (FrameShape){0};
    return (FrameShape){table->type, 1 + (uint32_t)payload};
}

FrameShape info_frame_shape(const Memory *memory, uint64_t code) {
    InfoTable table;
    if (!info_table_read(memory, code, &table))
        return (FrameShape){0};
    if (table.type == TYPE_RET_BIG)
        return big_frame(memory, code, &table);
    if (table.type == TYPE_RET_FUN || table.type == TYPE_RET_BCO)
        return (FrameShape){table.type, table.type == TYPE_RET_FUN ? RET_FUN_ARGUMENTS / WORD : 2};
    return type_is_frame(table.type) ? small_frame(&table) : (FrameShape){0};
}

bool info_frame_holds_one_word(const Memory *memory, uint64_t code) {
    InfoTable table;
    return info_table_read(memory, code, &table) && table.type == TYPE_RET_SMALL &&
           table.bitmap == (1 | 1U << SMALL_BITMAP_SIZE_BITS);
}

uint64_t info_srt_word_bytes(const Binary *binary, uint64_t code) {
    const uint8_t *table = binary_at(binary, code - sizeof(InfoTable), sizeof(InfoTable));
    return table && load_u32(table + offsetof(InfoTable, type)) >= TYPE_FUN &&
                   load_u32(table + offsetof(InfoTable, srt)) == SRT_IN_OWN_WORD
               ? WORD
               : 0;
}

static uint32_t arity_at(const Binary *binary, uint64_t address) {
    const uint8_t *fields = binary_at(binary, address, 8);
    return fields && load_u32(fields) < ARGUMENT_PATTERNS && load_u32(fields + 4) < MAX_ARITY
               ? load_u32(fields + 4)
               : 0;
}

// It lies further below in a profiled build. 0 if it is in neither place.
static uint32_t arity_of(const Binary *binary, uint64_t code) {
    uint64_t arguments = code - sizeof(InfoTable) - WORD;
    uint32_t arity = arity_at(binary, arguments);
    return arity ? arity : arity_at(binary, arguments - PROFILING_HEADER_BYTES);
}

bool info_is_entry(const Binary *binary, uint64_t code) {
    const uint8_t *table = binary_at(binary, code - sizeof(InfoTable), sizeof(InfoTable));
    if (!table || code % WORD != 0)
        return false;
    uint32_t type = load_u32(table + offsetof(InfoTable, type));
    if (type < TYPE_CONSTR || type > TYPE_THUNK_SELECTOR || load_u32(table) >= MAX_CLOSURE_FIELDS ||
        load_u32(table + 4) >= MAX_CLOSURE_FIELDS)
        return false;
    return !type_is_function(type) || arity_of(binary, code);
}

EntryShape info_entry_shape(const Binary *binary, uint64_t code) {
    Memory memory = binary_memory(binary);
    InfoTable table;
    if (!info_table_read(&memory, code, &table) ||
        (table.type != TYPE_PAP &&
         (type_is_constructor(table.type) || !info_is_entry(binary, code))))
        return (EntryShape){0};
    return (EntryShape){table.type, type_is_function(table.type) ? arity_of(binary, code) : 0};
}

const char *info_runtime_frame_name(uint32_t type) {
    switch (type) {
    case TYPE_RET_FUN:
        return "stg_gc_fun";
    case TYPE_UPDATE_FRAME:
        return "stg_upd_frame";
    case TYPE_CATCH_FRAME:
        return "stg_catch_frame";
    case TYPE_UNDERFLOW_FRAME:
        return "stg_stack_underflow_frame";
    case TYPE_STOP_FRAME:
        return "stg_stop_thread";
    case TYPE_ATOMICALLY_FRAME:
        return "stg_atomically_frame";
    case TYPE_CATCH_RETRY_FRAME:
        return "stg_catch_retry_frame";
    case TYPE_CATCH_STM_FRAME:
        return "stg_catch_stm_frame";
    case TYPE_ANN_FRAME:
        return "stg_ann_frame";
    default:
        return NULL;
    }
}
