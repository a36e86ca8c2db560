#include "heap/copy/target.h"

static void add_data_segments(GArray *statics, const Binary *binary, uint64_t bias) {
    const GArray *segments = binary_segments(binary);
    for (guint i = 0; i < segments->len; i++) {
        const Segment *segment = &g_array_index(segments, Segment, i);
        uint64_t start = segment->address + bias;
        Extent data = {(start + WORD - 1) & -(uint64_t)WORD,
                       (start + segment->bytes.size) & -(uint64_t)WORD};
        if (segment->writable && data.start < data.end)
            g_array_append_val(statics, data);
    }
}

// A file with several executable mappings has given its segments as many times.
static void drop_overlaps(GArray *extents) {
    guint kept = 0;
    for (guint i = 0; i < extents->len; i++) {
        Extent extent = g_array_index(extents, Extent, i);
        if (kept == 0 || extent.start >= g_array_index(extents, Extent, kept - 1).end)
            g_array_index(extents, Extent, kept++) = extent;
    }
    g_array_set_size(extents, kept);
}

HeapTarget *heap_target_create(ImageCache *images, ProcessSource *source) {
    LoadedRuntime loaded = runtime_lookup(images, source->map);
    if (!loaded.image) {
        process_source_destroy(source);
        return NULL;
    }
    HeapTarget *target = g_new(HeapTarget, 1);
    *target = (HeapTarget){source, loaded.file, g_array_new(false, false, sizeof(Extent))};
    for (guint i = 0; i < source->map->mappings->len; i++) {
        const Mapping *mapping = &g_array_index(source->map->mappings, Mapping, i);
        const Image *image = mapping->file ? image_cache_image(images, mapping->file) : NULL;
        uint64_t bias;
        if (image && image->index && mapping_bias(mapping, image->index->binary, &bias))
            add_data_segments(target->statics, image->index->binary, bias);
    }
    g_array_sort(target->statics, compare_leading_key);
    drop_overlaps(target->statics);
    return target;
}

void heap_target_destroy(HeapTarget *target) {
    if (!target)
        return;
    process_source_destroy(target->source);
    g_array_unref(target->statics);
    g_free(target);
}
