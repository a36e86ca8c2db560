#include "events/probes/marker_probes.h"

#include "base/log.h"
#include "capture/bpf_sampler.h"

#include <errno.h>
#include <signal.h>

#define OTHER_WAY "run it with +RTS -l, and read the recording with --eventlog FILE"

typedef struct {
    pid_t pid;
    MappedFile *waiting; // the runtime's file, until its names are known
    GPtrArray *probes;
} Attachment;

static void attachment_destroy(void *pointer) {
    Attachment *attachment = pointer;
    mapped_file_unref(attachment->waiting);
    g_ptr_array_unref(attachment->probes);
    g_free(attachment);
}

struct MarkerProbes {
    Symbolizer *symbolizer;
    Backend *backend; // NULL without BPF
    GHashTable *attached;
};

MarkerProbes *marker_probes_create(Symbolizer *symbolizer, const Sampler *sampler) {
    MarkerProbes *probes = g_new(MarkerProbes, 1);
    *probes =
        (MarkerProbes){symbolizer, sampler_uses_bpf(sampler) ? sampler_backend(sampler) : NULL,
                       g_hash_table_new_full(g_str_hash, g_str_equal, g_free, attachment_destroy)};
    if (!probes->backend)
        log_notice("no markers: they need the BPF sampler; use sudo, or " OTHER_WAY);
    return probes;
}

void marker_probes_destroy(MarkerProbes *probes) {
    if (probes)
        g_hash_table_unref(probes->attached);
    g_free(probes);
}

static bool probe(MarkerProbes *probes, Attachment *attachment, Image *image, const char *symbol,
                  uint32_t flag, GError **error) {
    uint64_t address = namer_find_symbol(symbolizer_namer(probes->symbolizer, image), symbol);
    const Segment *segment = address ? binary_segment_at(image->index->binary, address) : NULL;
    if (!segment)
        return fail(error, "%s is stripped, and the runtime's library is not installed",
                    image->file->path);
    void *placed =
        bpf_sampler_probe(probes->backend, attachment->pid, image->file->fd,
                          address - segment->address + segment->file_offset, flag, error);
    if (placed)
        g_ptr_array_add(attachment->probes, placed);
    return placed;
}

static void place_when_named(MarkerProbes *probes, Attachment *attachment) {
    Image *runtime = image_cache_image(symbolizer_images(probes->symbolizer), attachment->waiting);
    if (symbolizer_is_searching(probes->symbolizer, runtime) &&
        !binary_section(runtime->index->binary, ".symtab").handle)
        return;
    g_autoptr(GError) error = NULL;
    if (runtime->index &&
        (!probe(probes, attachment, runtime, "stg_traceMarkerzh", SNAPSHOT_MARKER, &error) ||
         !probe(probes, attachment, runtime, "stg_traceEventzh", SNAPSHOT_MESSAGE, &error)))
        log_notice("no markers from process %d: %s; " OTHER_WAY, attachment->pid, error->message);
    g_clear_pointer(&attachment->waiting, mapped_file_unref);
}

void marker_probes_update(MarkerProbes *probes) {
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, probes->attached);
    for (Attachment *attachment; g_hash_table_iter_next(&iterator, NULL, (void **)&attachment);) {
        if (kill(attachment->pid, 0) != 0 && errno == ESRCH)
            g_hash_table_iter_remove(&iterator);
        else if (attachment->waiting)
            place_when_named(probes, attachment);
    }
}

void marker_probes_attach(MarkerProbes *probes, pid_t pid, Image *runtime) {
    g_autofree char *key = g_strdup_printf("%d %s", pid, binary_id(runtime->index->binary));
    if (!probes->backend || g_hash_table_contains(probes->attached, key))
        return;
    const char *version = runtime->index->runtime->version;
    if (rts_layout(version, NULL).markers_need_eventlog)
        log_notice("with GHC %s, markers reach the runtime only under +RTS -l", version);
    Attachment *attachment = g_new(Attachment, 1);
    *attachment = (Attachment){pid, mapped_file_ref(runtime->file),
                               g_ptr_array_new_with_free_func(bpf_sampler_remove_probe)};
    g_hash_table_insert(probes->attached, g_steal_pointer(&key), attachment);
    place_when_named(probes, attachment);
}

static Image *open_image(MarkerProbes *probes, const char *path) {
    MappedFile *file = mapped_file_open_path(path);
    Image *image = image_cache_image(symbolizer_images(probes->symbolizer), file);
    mapped_file_unref(file);
    return image->index ? image : NULL;
}

void marker_probes_prepare(MarkerProbes *probes, pid_t pid, const char *program) {
    g_autofree char *path = g_find_program_in_path(program);
    Image *image = path ? open_image(probes, path) : NULL;
    g_autofree char *library = image && !image->index->runtime
                                   ? binary_locate_needed(image->index->binary, path, "libHSrts")
                                   : NULL;
    if (library)
        image = open_image(probes, library);
    if (!image || !image->index->runtime || !probes->backend)
        return;
    symbolizer_wait_for(probes->symbolizer, image);
    marker_probes_attach(probes, pid, image);
}
