#include "events/probes/markers.h"

#include "base/log.h"
#include "capture/bpf_probes.h"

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

typedef struct {
    Event event;
    const EventSetup *setup;
    Symbolizer *symbolizer;
    Backend *backend; // NULL without BPF
    GHashTable *attached;
} MarkerProbes;

static bool probe(MarkerProbes *probes, Attachment *attachment, Image *image, const char *symbol,
                  uint32_t flag, GError **error) {
    uint64_t address = namer_find_symbol(symbolizer_namer(probes->symbolizer, image), symbol);
    const Segment *segment = address ? binary_segment_at(image->index->binary, address) : NULL;
    if (!segment)
        return fail(error, "%s is stripped, and the runtime's library is not installed",
                    image->file->path);
    void *placed = bpf_probe_place(probes->backend, attachment->pid, image->file->fd,
                                   address - segment->address + segment->file_offset,
                                   probes->setup->trigger, flag, error);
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

// Places the probes that were waiting for names, and removes those of processes that have gone.
static void update(Event *event) {
    MarkerProbes *probes = (MarkerProbes *)event;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, probes->attached);
    for (Attachment *attachment; g_hash_table_iter_next(&iterator, NULL, (void **)&attachment);) {
        if (kill(attachment->pid, 0) != 0 && errno == ESRCH)
            g_hash_table_iter_remove(&iterator);
        else if (attachment->waiting)
            place_when_named(probes, attachment);
    }
}

static void attach_to_image(MarkerProbes *probes, pid_t pid, Image *runtime) {
    g_autofree char *key = g_strdup_printf("%d %s", pid, binary_id(runtime->index->binary));
    if (!probes->backend || g_hash_table_contains(probes->attached, key))
        return;
    const char *version = runtime->index->runtime->version;
    if (rts_layout(version, NULL).markers_need_eventlog)
        log_notice("with GHC %s, markers reach the runtime only under +RTS -l", version);
    Attachment *attachment = g_new(Attachment, 1);
    *attachment = (Attachment){pid, mapped_file_ref(runtime->file),
                               g_ptr_array_new_with_free_func(bpf_probe_remove)};
    g_hash_table_insert(probes->attached, g_steal_pointer(&key), attachment);
    place_when_named(probes, attachment);
}

static Image *open_image(MarkerProbes *probes, const char *path) {
    MappedFile *file = mapped_file_open_path(path);
    Image *image = image_cache_image(symbolizer_images(probes->symbolizer), file);
    mapped_file_unref(file);
    return image->index ? image : NULL;
}

// For a command that has yet to start, so that its first markers are not missed.
static void prepare(MarkerProbes *probes, pid_t pid, const char *program) {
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
    attach_to_image(probes, pid, image);
}

static void attach(Event *event, TrackedProcess *tracked) {
    MarkerProbes *probes = (MarkerProbes *)event;
    Image *image = runtime_lookup(symbolizer_images(probes->symbolizer), tracked->map).image;
    if (image)
        attach_to_image(probes, tracked->process->pid, image);
}

static void take(Event *event, TrackedProcess *tracked, Capture *capture) {
    Emitter *emitter = ((MarkerProbes *)event)->setup->emitter;
    snapshot_view_load(&emitter->builder.view, capture->snapshot);
    Bytes bytes = snapshot_view_marker(&emitter->builder.view);
    g_auto(Text) text = text_from_bytes(bytes.data, bytes.size);
    Marker marker = {emitter_time(emitter, capture->snapshot->time), text,
                     capture->snapshot->flags & SNAPSHOT_MESSAGE, &tracked->sampled};
    if (emitter->sink.marker)
        emitter->sink.marker(emitter->sink.context, &marker);
}

static void destroy(Event *event) {
    MarkerProbes *probes = (MarkerProbes *)event;
    uint64_t lost = sampler_lost(probes->setup->sampler, probes->setup->trigger);
    if (lost > 0 && probes->backend)
        log_notice("%" PRIu64
                   " markers came too fast and were lost; use +RTS -l and --eventlog FILE",
                   lost);
    g_hash_table_unref(probes->attached);
    g_free(probes);
}

static Event *create(const EventSetup *setup, GError **error) {
    MarkerProbes *probes = g_new(MarkerProbes, 1);
    *probes =
        (MarkerProbes){{take, attach, .update = update, destroy},
                       setup,
                       setup->emitter->builder.symbolizer,
                       sampler_uses_bpf(setup->sampler) ? sampler_backend(setup->sampler) : NULL,
                       g_hash_table_new_full(g_str_hash, g_str_equal, g_free, attachment_destroy)};
    if (!probes->backend)
        log_notice("no markers: they need the BPF sampler; use sudo, or " OTHER_WAY);
    if (setup->command)
        prepare(probes, setup->sampling->target.pids[0], setup->command[0]);
    return &probes->event;
}

static const EventType markers = {"markers", UNIT_EVENTS, TRIGGER_PROBE, create};
const EventRequest markers_request = {&markers};
