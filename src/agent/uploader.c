#include "agent/uploader.h"

#include "base/clock.h"
#include "profile/census_choice.h"

#include <errno.h>
#include <unistd.h>

#define KEY_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_."

// Pyroscope's default limits for one profile, which apply to OTLP too. It takes 2 MiB at once, but
// counts the labels that it adds, and answers more with 429 however long one waits.
#define MAX_PROFILE_BYTES MIB
#define MAX_PROFILE_ROWS 16000
#define MAX_DEPTH 1000

static void on_sample(void *context, const Sample *sample) {
    const Uploader *uploader = context;
    GHashTable *tables = uploader->tables[sample->event];
    bool is_snapshot = event_traits(&uploader->info->events[sample->event])->is_snapshot;
    uint64_t key = is_snapshot ? sample->process->id : 0;
    CensusVerdict verdict = is_snapshot
                                ? census_offer(uploader->censuses, key * MAX_EVENTS + sample->event,
                                               sample->time, LATEST_CENSUS)
                                : CENSUS_STANDS;
    if (verdict == CENSUS_PASSED_OVER)
        return;
    StackTable *table = g_hash_table_lookup(tables, as_key(key));
    if (!table || verdict == CENSUS_REPLACES)
        g_hash_table_insert(tables, as_key(key), table = stack_table_create());
    Sink sink = selector_sink(uploader->selector, stack_table_consumer(table));
    sink.sample(sink.context, sample);
}

// A profile that would be too large goes in parts, which the server adds up. A single stack that is
// too large loses frames at its root end.
static void send_in_parts(Uploader *uploader, ProfilePart whole) {
    size_t size = MAX_PROFILE_ROWS;
    size_t depth = MAX_DEPTH;
    for (size_t done = 0; done < whole.row_count;) {
        ProfilePart part = whole;
        part.rows += done;
        part.row_count = MIN(size, whole.row_count - done);
        part.max_depth = depth;
        g_autoptr(GBytes) plain = uploader->encode(uploader, &part);
        if (g_bytes_get_size(plain) > MAX_PROFILE_BYTES && depth > 1) {
            size = MAX(part.row_count / 2, 1);
            depth = part.row_count > 1 ? depth : depth / 2;
            continue;
        }
        sender_send(uploader->sender,
                    uploader->query_for ? uploader->query_for(uploader, &part) : NULL,
                    uploader->compresses ? bytes_gzipped(plain) : g_bytes_ref(plain));
        done += part.row_count;
        // Of profiles with the same labels and the same millisecond, Pyroscope keeps one.
        whole.start += MILLISECOND;
        whole.duration -= MIN(whole.duration, MILLISECOND);
        depth = MAX_DEPTH;
    }
}

static int compare_process_names(const void *a, const void *b) {
    return g_strcmp0((*(StackRow *const *)a)->process->name,
                     (*(StackRow *const *)b)->process->name);
}

static void upload(Uploader *uploader, uint32_t event, const StackTable *table, uint64_t end_time) {
    g_ptr_array_sort(table->rows, compare_process_names);
    StackRow *const *rows = (StackRow *const *)table->rows->pdata;
    for (size_t first = 0, end = 0; first < table->rows->len; first = end) {
        while (end < table->rows->len && (!uploader->separates_programs ||
                                          rows[end]->process->name == rows[first]->process->name))
            end++;
        send_in_parts(uploader, (ProfilePart){uploader->info, &uploader->info->events[event],
                                              table->tree, rows + first, end - first,
                                              uploader->info->wall_start + uploader->start,
                                              end_time - uploader->start, .is_for_server = true});
    }
}

static void end_interval(Destination *destination, uint64_t time, const Losses *lost,
                         bool is_last) {
    Uploader *uploader = (Uploader *)destination;
    for (uint32_t event = 0; event < uploader->info->event_count; event++) {
        FOR_EACH_VALUE (const StackTable *, table, uploader->tables[event])
            upload(uploader, event, table, time);
        g_hash_table_remove_all(uploader->tables[event]);
    }
    g_hash_table_remove_all(uploader->censuses);
    uploader->start = time;
    if (is_last)
        sender_hurry(uploader->sender);
}

static bool is_busy(Destination *destination) {
    return sender_is_busy(((Uploader *)destination)->sender);
}

static bool has_failed(Destination *destination) {
    return sender_has_failed(((Uploader *)destination)->sender);
}

static void destroy(Destination *destination) {
    Uploader *uploader = (Uploader *)destination;
    g_clear_pointer(&uploader->sender, sender_destroy);
    g_ptr_array_unref(uploader->attributes);
    selector_destroy(uploader->selector);
    g_hash_table_unref(uploader->censuses);
    for (size_t event = 0; event < MAX_EVENTS; event++)
        g_clear_pointer(&uploader->tables[event], g_hash_table_unref);
    g_free(uploader);
}

Uploader *uploader_create(const ProfileInfo *info) {
    Uploader *uploader = g_new(Uploader, 1);
    *uploader =
        (Uploader){{{uploader, on_sample}, end_interval, NULL, is_busy, has_failed, destroy},
                   .attributes = g_ptr_array_new_with_free_func(g_free),
                   .info = info,
                   selector_create(&(Selection){0}, NULL, false, NULL),
                   .censuses = g_hash_table_new(NULL, NULL)};
    for (uint32_t event = 0; event < info->event_count; event++)
        uploader->tables[event] =
            g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)stack_table_destroy);
    return uploader;
}

void uploader_set_attribute(Uploader *uploader, const char *key, const char *value) {
    GPtrArray *attributes = uploader->attributes;
    for (guint i = 0; i < attributes->len; i += 2) {
        if (strcmp(attributes->pdata[i], key) == 0)
            g_ptr_array_remove_range(attributes, i, 2);
    }
    g_ptr_array_add(attributes, g_utf8_make_valid(key, -1));
    g_ptr_array_add(attributes, g_utf8_make_valid(value, -1));
}

void uploader_add_labels(Uploader *uploader, const UploadOptions *options) {
    for (guint i = 0; options->labels && i < options->labels->len; i++) {
        g_auto(GStrv) parts = g_strsplit(options->labels->pdata[i], "=", 2);
        uploader_set_attribute(uploader, parts[0], parts[1]);
    }
}

bool upload_options_check(const UploadOptions *options, GError **error) {
    for (guint i = 0; options->labels && i < options->labels->len; i++) {
        const char *label = options->labels->pdata[i];
        const char *end = label + strspn(label, KEY_CHARACTERS);
        if (!g_ascii_isalpha(*label) || *end != '=' || !end[1])
            return fail_as(error, ERROR_USAGE,
                           "--label cannot be '%s'; give KEY=VALUE, with a key of letters, digits, "
                           "'_' and '.'",
                           label);
    }
    return !options->authority_file || access(options->authority_file, R_OK) == 0 ||
           fail(error, "cannot read --ca-file %s: %s; check the path", options->authority_file,
                g_strerror(errno));
}
