#include "export/message_builder.h"

#include <zlib.h>

#define GZIP_WINDOW_BITS (15 + 16)
#define ZLIB_MEMORY_LEVEL 8

void message_builder_init(MessageBuilder *builder) {
    *builder = (MessageBuilder){
        g_ptr_array_new_with_free_func(g_free), g_ptr_array_new_with_free_func(g_free),
        g_hash_table_new(g_str_hash, g_str_equal), g_ptr_array_new(), g_hash_table_new(NULL, NULL)};
    message_string(builder, "");
}

void message_builder_clear(MessageBuilder *builder) {
    g_ptr_array_unref(builder->allocations);
    g_hash_table_unref(builder->string_numbers);
    g_ptr_array_unref(builder->strings);
    g_hash_table_unref(builder->frame_numbers);
    g_ptr_array_unref(builder->frames);
}

void *message_keep(MessageBuilder *builder, const void *data, size_t size) {
    void *copy = g_memdup2(data, size);
    g_ptr_array_add(builder->allocations, copy);
    return copy;
}

uint32_t message_string(MessageBuilder *builder, const char *string) {
    void *number;
    if (!g_hash_table_lookup_extended(builder->string_numbers, or_empty(string), NULL, &number)) {
        char *copy = g_strdup(or_empty(string));
        number = GUINT_TO_POINTER(builder->strings->len);
        g_ptr_array_add(builder->strings, copy);
        g_hash_table_insert(builder->string_numbers, copy, number);
    }
    return GPOINTER_TO_UINT(number);
}

uint32_t message_marked_name(MessageBuilder *builder, const Frame *frame) {
    g_auto(Text) name = frame->is_inferred ? frame_marked_name(frame) : NULL;
    return message_string(builder, name);
}

static uint32_t frame_number(MessageBuilder *builder, const Frame *frame) {
    uint32_t number;
    if (table_number(builder->frame_numbers, frame, &number))
        g_ptr_array_add(builder->frames, (void *)frame);
    return number + 1;
}

void message_stack(MessageBuilder *builder, const ProfilePart *part, const StackRow *row,
                   GArray *out) {
    static const Frame cut = {"[truncated]"};
    call_tree_path(part->tree, row->node, out);
    bool is_cut = part->max_depth && out->len > part->max_depth;
    if (is_cut)
        g_array_set_size(out, (guint)part->max_depth);
    for (guint i = 0; i < out->len; i++) {
        uint32_t *entry = &g_array_index(out, uint32_t, i);
        *entry = frame_number(
            builder, is_cut && i + 1 == out->len ? &cut : call_tree_function(part->tree, *entry));
    }
}

GBytes *message_pack(const ProtobufCMessage *message) {
    size_t size = protobuf_c_message_get_packed_size(message);
    uint8_t *packed = g_malloc(size + 1);
    protobuf_c_message_pack(message, packed);
    return g_bytes_new_take(packed, size);
}

GBytes *bytes_gzipped(GBytes *plain) {
    z_stream stream = {.next_in = (Bytef *)g_bytes_get_data(plain, NULL),
                       .avail_in = (uInt)g_bytes_get_size(plain)};
    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
                     ZLIB_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        g_error("out of memory for compression");
    stream.avail_out = (uInt)deflateBound(&stream, stream.avail_in);
    uint8_t *packed = g_malloc(stream.avail_out);
    stream.next_out = packed;
    deflate(&stream, Z_FINISH);
    deflateEnd(&stream);
    return g_bytes_new_take(g_realloc(packed, stream.total_out), stream.total_out);
}

ProfileType profile_type_of(const EventInfo *event, bool is_for_server) {
    const EventTraits *traits = event_traits(event);
    ProfileType type = {.unit = weight_unit_name(event->unit)};
    g_autofree char *plain = g_strndup(or_empty(event->name), strcspn(or_empty(event->name), ":"));
    g_strlcpy(type.weight, traits->weight_type ? traits->weight_type : plain, sizeof type.weight);
    if (is_for_server || strlen(plain) >= sizeof type.weight)
        g_strcanon(type.weight, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS, '_');
    g_strlcpy(type.period, traits->period_type ? traits->period_type : type.weight,
              sizeof type.period);
    return type;
}
