#include "export/pprof.h"

#include "analysis/spans/span_index.h"
#include "export/formats.h"

#include "pprof.pb-c.h"

#define BASE(name) PROTOBUF_C_MESSAGE_INIT(&pprof__##name##__descriptor)
#define ONLY_MAPPING 1

static Pprof__Measure *measure(MessageBuilder *builder, const char *name, const char *unit) {
    return MESSAGE_NEW(builder, Pprof__Measure, BASE(measure), message_string(builder, name),
                       message_string(builder, unit));
}

static Pprof__Sample *sample_of(MessageBuilder *builder, const ProfilePart *part,
                                const StackRow *row, GArray *stack) {
    message_stack(builder, part, row, stack);
    g_autofree uint64_t *locations = g_new(uint64_t, stack->len);
    for (guint i = 0; i < stack->len; i++)
        locations[i] = g_array_index(stack, uint32_t, i);
    g_autofree char *pid = row->process->pid ? g_strdup_printf("%u", row->process->pid) : NULL;
    const char *const pairs[][2] = {{"pid", pid},
                                    {"process", row->process->name},
                                    {"container_id", row->process->container},
                                    {"thread_label", row->label},
                                    {"span_name", row->span},
                                    {"argument", event_argument(part->event)}};
    Pprof__Label *labels[G_N_ELEMENTS(pairs)];
    size_t label_count = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        if (pairs[i][1])
            labels[label_count++] = MESSAGE_NEW(builder, Pprof__Label, BASE(label),
                                                message_string(builder, pairs[i][0]),
                                                message_string(builder, pairs[i][1]));
    }
    uint64_t values[] = {event_traits(part->event)->count_type ? row->count : row->samples,
                         row->weight};
    return MESSAGE_NEW(builder, Pprof__Sample, BASE(sample), stack->len,
                       message_keep(builder, locations, stack->len * sizeof *locations),
                       G_N_ELEMENTS(values), message_keep(builder, values, sizeof values),
                       label_count, message_keep(builder, labels, label_count * sizeof(void *)));
}

// A function is one name in one file; a location is one line of it.
static void add_frames(MessageBuilder *builder, GPtrArray *locations, GPtrArray *functions) {
    g_autoptr(GHashTable) ids = g_hash_table_new(NULL, NULL);
    FOR_EACH (const Frame *, frame, builder->frames) {
        uint64_t name = message_string(builder, frame->name);
        uint64_t path = message_string(builder, frame->source);
        uint64_t marked = message_marked_name(builder, frame);
        uint32_t number;
        if (table_number(ids, as_key(path << 32 | (marked ? marked : name)), &number))
            g_ptr_array_add(functions, MESSAGE_NEW(builder, Pprof__Function, BASE(function),
                                                   number + 1, name, marked, path));
        Pprof__Line *line = MESSAGE_NEW(builder, Pprof__Line, BASE(line), number + 1, frame->line);
        Pprof__Location *location =
            MESSAGE_NEW(builder, Pprof__Location, BASE(location), locations->len + 1, ONLY_MAPPING,
                        1, message_keep(builder, &line, sizeof(void *)));
        g_ptr_array_add(locations, location);
    }
}

GBytes *pprof_encode(const ProfilePart *part) {
    g_auto(MessageBuilder) builder;
    message_builder_init(&builder);
    g_autoptr(GPtrArray) samples = g_ptr_array_new();
    g_autoptr(GPtrArray) locations = g_ptr_array_new();
    g_autoptr(GPtrArray) functions = g_ptr_array_new();
    g_autoptr(GArray) stack = g_array_new(false, false, sizeof(uint32_t));
    ProfileType type = profile_type_of(part->event, part->is_for_server);
    for (size_t i = 0; i < part->row_count; i++)
        g_ptr_array_add(samples, sample_of(&builder, part, part->rows[i], stack));
    add_frames(&builder, locations, functions);

    const char *count_type = event_traits(part->event)->count_type;
    Pprof__Measure *measures[] = {measure(&builder, count_type ? count_type : "samples", "count"),
                                  measure(&builder, type.weight, type.unit)};
    Pprof__Measure *period = measure(&builder, type.period, type.unit);
    // Saying that names are present stops pprof from looking for a binary.
    Pprof__Mapping *mapping = MESSAGE_NEW(&builder, Pprof__Mapping, BASE(mapping), ONLY_MAPPING,
                                          message_string(&builder, part->info->target), true);
    Pprof__Profile profile = {BASE(profile),
                              G_N_ELEMENTS(measures),
                              measures,
                              samples->len,
                              (Pprof__Sample **)samples->pdata,
                              1,
                              &mapping,
                              locations->len,
                              (Pprof__Location **)locations->pdata,
                              functions->len,
                              (Pprof__Function **)functions->pdata,
                              builder.strings->len,
                              (char **)builder.strings->pdata,
                              part->start,
                              part->duration,
                              period,
                              part->event->period};
    return message_pack(&profile.base);
}

typedef struct {
    const SpanIndex *index;
    GArray *found;
    StackConsumer table;
} Labelling;

// A sample can have one such label, and the outermost span is the request or the job.
static void label(void *context, const Sample *sample, const ShownStack *stack, size_t root_count) {
    const Labelling *labelling = context;
    GArray *found = g_array_set_size(labelling->found, 0);
    span_index_find(labelling->index, sample, found);
    Sample labelled = *sample;
    labelled.span = found->len ? g_array_index(found, Span, found->len - 1).name->text : NULL;
    labelling->table.take(labelling->table.context, &labelled, stack, root_count);
}

bool export_pprof(const Source *source, const ExportOptions *options, FILE *out, GError **error) {
    g_autoptr(StackTable) table = stack_table_create();
    g_autoptr(GArray) found = ARRAY_OF(Span, NULL);
    Labelling labelling = {span_index_of(source->recording), found, stack_table_consumer(table)};
    source_replay(source, (StackConsumer){&labelling, label});
    const ProfileInfo *info = &source->recording->info;
    g_autoptr(GBytes) plain = pprof_encode(&(ProfilePart){
        info, source_event(source), table->tree, (StackRow *const *)table->rows->pdata,
        table->rows->len, info->wall_start, source_duration(source)});
    g_autoptr(GBytes) packed = bytes_gzipped(plain);
    fwrite(g_bytes_get_data(packed, NULL), 1, g_bytes_get_size(packed), out);
    return true;
}
