#include "agent/uploader.h"

#include <errno.h>
#include <unistd.h>

#define KEY_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_."

static void on_sample(void *context, const Sample *sample) {
    const Uploader *uploader = context;
    Sink sink =
        selector_sink(uploader->selector, stack_table_consumer(uploader->tables[sample->event]));
    sink.sample(sink.context, sample);
}

static void end_interval(Destination *destination, uint64_t time, const Losses *lost,
                         bool is_last) {
    Uploader *uploader = (Uploader *)destination;
    for (uint32_t event = 0; event < uploader->info->event_count; event++) {
        g_autoptr(StackTable) table = uploader->tables[event];
        if (table->rows->len > 0)
            uploader->upload(uploader,
                             &(ProfilePart){uploader->info, &uploader->info->events[event],
                                            table->tree, (StackRow *const *)table->rows->pdata,
                                            table->rows->len,
                                            uploader->info->wall_start + uploader->start,
                                            time - uploader->start});
        uploader->tables[event] = stack_table_create();
    }
    uploader->start = time;
    if (is_last)
        courier_hurry(uploader->courier);
}

static bool is_busy(Destination *destination) {
    return courier_is_busy(((Uploader *)destination)->courier);
}

static bool has_failed(Destination *destination) {
    return courier_has_failed(((Uploader *)destination)->courier);
}

static void destroy(Destination *destination) {
    Uploader *uploader = (Uploader *)destination;
    g_clear_pointer(&uploader->courier, courier_destroy);
    g_ptr_array_unref(uploader->attributes);
    selector_destroy(uploader->selector);
    for (size_t event = 0; event < MAX_EVENTS; event++)
        stack_table_destroy(uploader->tables[event]);
    g_free(uploader);
}

Uploader *uploader_create(const ProfileInfo *info) {
    Uploader *uploader = g_new(Uploader, 1);
    *uploader =
        (Uploader){{{uploader, on_sample}, end_interval, NULL, is_busy, has_failed, destroy},
                   .attributes = g_ptr_array_new_with_free_func(g_free),
                   .info = info,
                   selector_create(&(Selection){0}, NULL, false, NULL)};
    for (uint32_t event = 0; event < info->event_count; event++)
        uploader->tables[event] = stack_table_create();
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
