// speedscope's own JSON: one profile for each thread, capability or process.
#include "export/formats.h"
#include "export/json.h"

// Past this many, threads share one profile.
#define MAX_PROFILES 1000

typedef struct {
    uint64_t weight;
    uint32_t node;
} Entry;

typedef struct {
    Text name;
    GArray *entries;
    uint64_t total;
} Profile;

typedef struct {
    const Source *source;
    CallTree *tree;
    GPtrArray *profiles;
    GHashTable *by_name;
} Document;

static void profile_destroy(void *pointer) {
    Profile *profile = pointer;
    text_unref(profile->name);
    g_array_unref(profile->entries);
    g_free(profile);
}

static Text group_of(const Document *document, const Sample *sample, const ShownStack *stack,
                     size_t root_count) {
    g_autoptr(GString) name = g_string_new(NULL);
    for (size_t i = 0; i < root_count; i++)
        g_string_append_printf(name, "%s%s", i ? ", " : "", stack->frames[i].frame->name);
    if (document->source->grouping == GROUP_BY_DEFAULT) {
        g_auto(Text) thread = sample_thread_name(sample);
        g_string_append_printf(name, "%s%s", root_count ? ", " : "", thread);
    }
    return text_new(name->len > 0 ? name->str : "all samples");
}

static void add(void *context, const Sample *sample, const ShownStack *stack, size_t root_count) {
    Document *document = context;
    g_auto(Text) name = group_of(document, sample, stack, root_count);
    if (document->profiles->len >= MAX_PROFILES && !g_hash_table_contains(document->by_name, name))
        text_replace(&name, text_new("others"));
    Profile *profile = g_hash_table_lookup(document->by_name, name);
    if (!profile) {
        profile = g_new(Profile, 1);
        *profile = (Profile){text_ref(name), g_array_new(false, false, sizeof(Entry))};
        g_ptr_array_add(document->profiles, profile);
        g_hash_table_insert(document->by_name, (void *)name, profile);
    }
    Entry entry = {sample->weight, call_tree_add(document->tree, stack->frames + root_count,
                                                 stack->depth - root_count, sample->weight)};
    g_array_append_val(profile->entries, entry);
    profile->total += sample->weight;
}

static json_t *frames_of(const CallTree *tree) {
    json_t *frames = json_array();
    for (uint32_t i = 0; i < tree->functions->len; i++) {
        const Frame *frame = call_tree_function(tree, i);
        json_array_append_new(frames,
                              json_pack("{so so* so*}", "name", json_text(frame->name), "file",
                                        frame->source ? json_text(frame->source) : NULL, "line",
                                        frame->line ? json_count(frame->line) : NULL));
    }
    return frames;
}

// The long arrays of numbers are streamed, since Jansson would hold each number as an object.
static void write_profile(const Document *document, const Profile *profile, FILE *out) {
    WeightUnit unit = source_event(document->source)->unit;
    fputs("{\"type\":\"sampled\",\"name\":", out);
    json_write(json_text(profile->name), out, false);
    fprintf(out, ",\"unit\":\"%s\",\"startValue\":0,\"endValue\":%" PRIu64 ",\"samples\":[",
            unit == UNIT_EVENTS ? "none" : weight_unit_name(unit), profile->total);
    g_autoptr(GArray) path = g_array_new(false, false, sizeof(uint32_t));
    for (guint i = 0; i < profile->entries->len; i++) {
        call_tree_path(document->tree, g_array_index(profile->entries, Entry, i).node, path);
        fputs(i ? ",[" : "[", out);
        for (guint j = path->len; j-- > 0;)
            fprintf(out, j ? "%u," : "%u]", g_array_index(path, uint32_t, j));
    }
    fputs("],\"weights\":[", out);
    for (guint i = 0; i < profile->entries->len; i++)
        fprintf(out, i ? ",%" PRIu64 : "%" PRIu64,
                g_array_index(profile->entries, Entry, i).weight);
    fputs("]}", out);
}

static int compare_heaviest_first(const void *a, const void *b) {
    return COMPARE((*(Profile *const *)b)->total, (*(Profile *const *)a)->total);
}

bool export_speedscope(const Source *source, const ExportOptions *options, FILE *out,
                       GError **error) {
    g_autoptr(CallTree) tree = call_tree_create(MERGE_BY_FUNCTION);
    g_autoptr(GPtrArray) profiles = g_ptr_array_new_with_free_func(profile_destroy);
    g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
    Document document = {source, tree, profiles, by_name};
    source_replay(source, (StackConsumer){&document, add});
    g_ptr_array_sort(profiles, compare_heaviest_first);

    fputs("{\"$schema\":\"https://www.speedscope.app/"
          "file-format-schema.json\",\"exporter\":\"ghc-spy " VERSION "\",\"name\":",
          out);
    json_write(json_text(or_empty(source->recording->info.target)), out, false);
    fputs(",\"shared\":", out);
    json_write(json_pack("{so}", "frames", frames_of(tree)), out, false);
    fputs(",\"profiles\":[", out);
    for (guint i = 0; i < profiles->len; i++) {
        fputs(i ? ",\n" : "\n", out);
        write_profile(&document, profiles->pdata[i], out);
    }
    fputs("]}\n", out);
    return true;
}
