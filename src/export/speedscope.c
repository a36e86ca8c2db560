// speedscope's own JSON: one profile for each thread, capability or process.
#include "base/log.h"
#include "export/formats.h"
#include "export/json.h"
#include "export/sample_merging.h"
#include "profile/amounts.h"

// Past this many, threads share one profile.
#define MAX_PROFILES 1000
// The format spells out the whole stack of each sample, and a browser must hold all of it.
#define MAX_SAMPLE_BYTES 30000000

typedef struct {
    Text name;
    uint32_t number;
    uint64_t total;
    const ListedSample *samples; // once all are known
    size_t sample_count;
} Profile;

typedef struct {
    const Source *source;
    SampleList *list;
    GPtrArray *profiles;
    GHashTable *by_name;
} Document;

static void profile_destroy(void *pointer) {
    Profile *profile = pointer;
    text_unref(profile->name);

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
    Profile *profile = table_slot(document->by_name, name, sizeof *profile);
    if (!profile->name) {
        *profile = (Profile){text_ref(name), document->profiles->len};
        g_ptr_array_add(document->profiles, profile);
    }
    uint32_t node = call_tree_add(document->list->tree, stack->frames + root_count,
                                  stack->depth - root_count, sample->weight);
    sample_list_add(document->list,
                    (ListedSample){sample->time, sample->weight, node, profile->number});
    profile->total += sample->weight;
}

static json_t *frames_of(const CallTree *tree) {
    json_t *frames = json_array();
    for (uint32_t i = 0; i < tree->functions->len; i++) {
        const Frame *frame = call_tree_function(tree, i);
        g_auto(Text) name = frame_marked_name(frame);
        json_add(frames, "{so so* so*}", "name", json_text(name), "file",
                 frame->source ? json_text(frame->source) : NULL, "line",
                 frame->line ? json_count(frame->line) : NULL);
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
    for (size_t i = 0; i < profile->sample_count; i++) {
        call_tree_path(document->list->tree, profile->samples[i].node, path);
        fputs(i ? ",[" : "[", out);
        for (guint j = path->len; j-- > 0;)
            fprintf(out, j ? "%u," : "%u]", g_array_index(path, uint32_t, j));
    }
    fputs("],\"weights\":[", out);
    for (size_t i = 0; i < profile->sample_count; i++)
        fprintf(out, i ? ",%" PRIu64 : "%" PRIu64, profile->samples[i].weight);
    fputs("]}", out);
}

static int compare_heaviest_first(const void *a, const void *b) {
    return COMPARE((*(Profile *const *)b)->total, (*(Profile *const *)a)->total);
}

static void share_out_samples(const Document *document) {
    const GArray *samples = document->list->samples;
    FOR_EACH_ELEMENT (const ListedSample, sample, samples) {
        Profile *profile = document->profiles->pdata[sample->profile];
        if (profile->sample_count++ == 0)
            profile->samples = sample;
    }
}

// The title says so too, for those who get the file without the notice.
static char *title_of(const Document *document) {
    const SampleList *list = document->list;
    const char *target = or_empty(document->source->recording->info.target);
    if (list->window == 0)
        return g_strdup(target);
    g_autoptr(GString) change = g_string_new("equal stacks are merged");
    if (list->window <= list->latest)
        g_string_append_printf(change, " within each %s", spell_time(list->window).text);
    if (list->threshold > 0)
        g_string_append(change,
                        ", and the lightest and deepest calls are charged to their callers");
    log_notice("to keep the samples within %s, %s; for every sample, export a shorter time with "
               "--from and --to",
               spell_bytes(MAX_SAMPLE_BYTES).text, change->str);
    return g_strdup_printf("%s (%s)", target, change->str);
}

bool export_speedscope(const Source *source, const ExportOptions *options, FILE *out,
                       GError **error) {
    g_auto(SampleList) list = sample_list_make();
    g_autoptr(GPtrArray) profiles = g_ptr_array_new_with_free_func(profile_destroy);
    g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
    Document document = {source, &list, profiles, by_name};
    source_replay(source, (StackConsumer){&document, add});
    sample_list_finish(&list, MAX_SAMPLE_BYTES);
    share_out_samples(&document);
    g_ptr_array_sort(profiles, compare_heaviest_first);
    g_autofree char *title = title_of(&document);

    fputs("{\"$schema\":\"https://www.speedscope.app/"
          "file-format-schema.json\",\"exporter\":\"ghc-spy " VERSION "\",\"name\":",
          out);
    json_write(json_text(title), out, false);
    fputs(",\"shared\":", out);
    json_write(json_pack("{so}", "frames", frames_of(list.tree)), out, false);
    fputs(",\"profiles\":[", out);
    for (guint i = 0; i < profiles->len; i++) {
        fputs(i ? ",\n" : "\n", out);
        write_profile(&document, profiles->pdata[i], out);
    }
    fputs("]}\n", out);
    return true;
}
