#include "export/otlp.h"

#include "otlp.pb-c.h"

#define BASE(name) PROTOBUF_C_MESSAGE_INIT(&otlp__##name##__descriptor)
#define PROFILE_ID_BYTES 16

typedef struct {
    MessageBuilder builder;
    const ProfilePart *part;
    GPtrArray *stacks;
    GPtrArray *attributes;
    GHashTable *stack_numbers;     // by node
    GHashTable *attribute_numbers; // see attribute_number
    ProfileType type;
    uint32_t argument_attribute; // 0 if the event has no argument
} Encoder;

static Otlp__Value *text_value(MessageBuilder *builder, const char *text) {
    return MESSAGE_NEW(builder, Otlp__Value, BASE(value), OTLP__VALUE__KIND_TEXT,
                       .text = (char *)text);
}

static void add_pair(MessageBuilder *builder, GPtrArray *pairs, const char *key,
                     Otlp__Value *value) {
    FOR_EACH (const Otlp__KeyValue *, pair, pairs) {
        if (strcmp(pair->key, key) == 0)
            return;
    }
    if (value->kind_case != OTLP__VALUE__KIND_TEXT || value->text)
        g_ptr_array_add(pairs,
                        MESSAGE_NEW(builder, Otlp__KeyValue, BASE(key_value), (char *)key, value));
}

static void *keep_pointers(MessageBuilder *builder, const GPtrArray *array) {
    return message_keep(builder, array->pdata, array->len * sizeof(void *));
}

static Otlp__Resource *resource_of(MessageBuilder *builder, const SampledProcess *process,
                                   const GPtrArray *given) {
    g_autoptr(GPtrArray) pairs = g_ptr_array_new();
    for (guint i = 0; i + 1 < given->len; i += 2)
        add_pair(builder, pairs, given->pdata[i], text_value(builder, given->pdata[i + 1]));
    add_pair(builder, pairs, "service.name", text_value(builder, process->name));
    add_pair(builder, pairs, "process.executable.name", text_value(builder, process->name));
    add_pair(builder, pairs, "container.id", text_value(builder, process->container));
    add_pair(builder, pairs, "process.pid",
             MESSAGE_NEW(builder, Otlp__Value, BASE(value), OTLP__VALUE__KIND_NUMBER,
                         .number = process->pid));
    return MESSAGE_NEW(builder, Otlp__Resource, BASE(resource), pairs->len,
                       keep_pointers(builder, pairs));
}

// The table's first stack is an empty one.
static uint32_t stack_number(Encoder *encoder, const StackRow *row) {
    uint32_t number;
    if (!table_number(encoder->stack_numbers, as_key(row->node), &number))
        return number + 1;
    g_autoptr(GArray) stack = g_array_new(false, false, sizeof(uint32_t));
    message_stack(&encoder->builder, encoder->part, row, stack);
    g_ptr_array_add(
        encoder->stacks,
        MESSAGE_NEW(&encoder->builder, Otlp__Stack, BASE(stack), stack->len,
                    message_keep(&encoder->builder, stack->data, stack->len * sizeof(uint32_t))));
    return number + 1;
}

static uint32_t add_attribute(Encoder *encoder, const char *key, const char *text) {
    MessageBuilder *builder = &encoder->builder;
    g_ptr_array_add(encoder->attributes,
                    MESSAGE_NEW(builder, Otlp__Attribute, BASE(attribute),
                                message_string(builder, key), text_value(builder, text)));
    return encoder->attributes->len - 1;
}

// 0 if there is no text. A Text's address is even, so one added to it tells the two keys apart.
static uint32_t attribute_number(Encoder *encoder, bool is_span, Text text) {
    void *key = as_key((uintptr_t)text + is_span);
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(encoder->attribute_numbers, key));
    if (text && !number) {
        number = add_attribute(encoder, is_span ? "span.name" : "thread.name", text);
        g_hash_table_insert(encoder->attribute_numbers, key, as_key(number));
    }
    return number;
}

static Otlp__Sample *sample_of(Encoder *encoder, const StackRow *row, uint64_t value) {
    MessageBuilder *builder = &encoder->builder;
    uint32_t attributes[] = {attribute_number(encoder, false, row->label),
                             attribute_number(encoder, true, row->span),
                             encoder->argument_attribute};
    size_t count = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(attributes); i++) {
        if (attributes[i])
            attributes[count++] = attributes[i];
    }
    return MESSAGE_NEW(builder, Otlp__Sample, BASE(sample), stack_number(encoder, row), count,
                       message_keep(builder, attributes, count * sizeof *attributes), 1,
                       message_keep(builder, &value, sizeof value));
}

static Otlp__Measure *measure(MessageBuilder *builder, const char *name, const char *unit) {
    return MESSAGE_NEW(builder, Otlp__Measure, BASE(measure), message_string(builder, name),
                       message_string(builder, unit));
}

// CPU time goes as a count of samples with a period, which is the form that Pyroscope takes.
static Otlp__Profile *profile_of(Encoder *encoder, const GArray *rows) {
    MessageBuilder *builder = &encoder->builder;
    const EventInfo *info = encoder->part->event;
    bool counts = event_traits(info)->has_equal_weights;
    g_autoptr(GPtrArray) samples = g_ptr_array_new();
    FOR_EACH_ELEMENT (const StackRow, row, rows)
        g_ptr_array_add(samples, sample_of(encoder, row, counts ? row->samples : row->weight));
    const ProfileType *type = &encoder->type;
    Otlp__Measure *values =
        counts ? measure(builder, "samples", "count") : measure(builder, type->weight, type->unit);
    Otlp__Measure *period = measure(builder, type->period, type->unit);
    uint32_t id[PROFILE_ID_BYTES / 4] = {g_random_int(), g_random_int(), g_random_int(),
                                         g_random_int() | 1};
    return MESSAGE_NEW(builder, Otlp__Profile, BASE(profile), values, samples->len,
                       keep_pointers(builder, samples), encoder->part->start,
                       encoder->part->duration, period, MAX(info->period, 1),
                       {sizeof id, message_keep(builder, id, sizeof id)});
}

static GPtrArray *resources_of(Encoder *encoder, const GPtrArray *attributes) {
    MessageBuilder *builder = &encoder->builder;
    g_autoptr(GHashTable) by_process = groups_create();
    for (size_t i = 0; i < encoder->part->row_count; i++) {
        StackRow *row = encoder->part->rows[i];
        g_array_append_val(groups_at(by_process, row->process, sizeof *row), *row);
    }
    GPtrArray *resources = g_ptr_array_new();
    Otlp__Scope *scope =
        MESSAGE_NEW(builder, Otlp__Scope, BASE(scope), (char *)"ghc-spy", (char *)VERSION);
    FOR_EACH_ENTRY (process, rows, by_process) {
        Otlp__Profile *profile = profile_of(encoder, rows);
        Otlp__ScopeProfiles *scoped =
            MESSAGE_NEW(builder, Otlp__ScopeProfiles, BASE(scope_profiles), scope, 1,
                        message_keep(builder, &profile, sizeof(void *)));
        g_ptr_array_add(resources,
                        MESSAGE_NEW(builder, Otlp__ResourceProfiles, BASE(resource_profiles),
                                    resource_of(builder, process, attributes), 1,
                                    message_keep(builder, &scoped, sizeof(void *))));
    }
    return resources;
}

static void add_frames(MessageBuilder *builder, GPtrArray *locations, GPtrArray *functions) {
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    g_ptr_array_add(locations, MESSAGE_NEW(builder, Otlp__Location, BASE(location)));
    g_ptr_array_add(functions, MESSAGE_NEW(builder, Otlp__Function, BASE(function)));
    FOR_EACH (const Frame *, frame, builder->frames) {
        uint32_t name = message_string(builder, frame->name);
        uint32_t path = message_string(builder, frame->source);
        uint32_t marked = message_marked_name(builder, frame);
        uint32_t number;
        if (table_number(numbers, as_key((uint64_t)path << 32 | (marked ? marked : name)), &number))
            g_ptr_array_add(functions, MESSAGE_NEW(builder, Otlp__Function, BASE(function), name,
                                                   marked, path));
        Otlp__Line *line = MESSAGE_NEW(builder, Otlp__Line, BASE(line), number + 1, frame->line);
        g_ptr_array_add(locations, MESSAGE_NEW(builder, Otlp__Location, BASE(location), 0, 1,
                                               message_keep(builder, &line, sizeof(void *))));
    }
}

GBytes *otlp_encode(const ProfilePart *part, const GPtrArray *attributes) {
    g_autoptr(GPtrArray) stacks = g_ptr_array_new();
    g_autoptr(GPtrArray) labels = g_ptr_array_new();
    g_autoptr(GPtrArray) locations = g_ptr_array_new();
    g_autoptr(GPtrArray) functions = g_ptr_array_new();
    g_autoptr(GHashTable) stack_numbers = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) attribute_numbers = g_hash_table_new(NULL, NULL);
    Encoder encoder = {.part = part,
                       stacks,
                       labels,
                       stack_numbers,
                       attribute_numbers,
                       profile_type_of(part->event, true)};
    MessageBuilder *builder = &encoder.builder;
    message_builder_init(builder);
    g_ptr_array_add(stacks, MESSAGE_NEW(builder, Otlp__Stack, BASE(stack)));
    g_ptr_array_add(labels, MESSAGE_NEW(builder, Otlp__Attribute, BASE(attribute)));
    if (event_argument(part->event))
        encoder.argument_attribute =
            add_attribute(&encoder, "argument", event_argument(part->event));
    g_autoptr(GPtrArray) resources = resources_of(&encoder, attributes);
    add_frames(builder, locations, functions);

    uint8_t zeros[16] = {0};
    Otlp__Mapping *no_mapping = MESSAGE_NEW(builder, Otlp__Mapping, BASE(mapping));
    Otlp__Link *no_link = MESSAGE_NEW(builder, Otlp__Link, BASE(link), {16, zeros}, {8, zeros});
    Otlp__Dictionary dictionary = {BASE(dictionary),
                                   1,
                                   &no_mapping,
                                   locations->len,
                                   (Otlp__Location **)locations->pdata,
                                   functions->len,
                                   (Otlp__Function **)functions->pdata,
                                   1,
                                   &no_link,
                                   builder->strings->len,
                                   (char **)builder->strings->pdata,
                                   labels->len,
                                   (Otlp__Attribute **)labels->pdata,
                                   stacks->len,
                                   (Otlp__Stack **)stacks->pdata};
    Otlp__Request request = {BASE(request), resources->len,
                             (Otlp__ResourceProfiles **)resources->pdata, &dictionary};
    GBytes *packed = message_pack(&request.base);
    message_builder_clear(builder);
    return packed;
}

bool otlp_answer_rejects(Bytes answer) {
    Otlp__Response *response = otlp__response__unpack(NULL, answer.size, answer.data);
    bool rejects =
        response && response->partial_success && response->partial_success->rejected_profiles > 0;
    if (response)
        otlp__response__free_unpacked(response, NULL);
    return rejects;
}
