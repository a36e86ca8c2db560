#include "collector/marker_probes.h"

#include "base/log.h"
#include "sampler/bpf_sampler.h"

#define FIRST_VERSION_THAT_SKIPS_PRIMOPS 91200
#define OTHER_WAY "run it with +RTS -l, and read the recording with --eventlog FILE"

struct MarkerProbes {
    Catalog *catalog;
    Backend *backend; // NULL without BPF
    GHashTable *attached;
};

MarkerProbes *marker_probes_create(Catalog *catalog, const Sampler *sampler) {
    MarkerProbes *probes = g_new(MarkerProbes, 1);
    *probes = (MarkerProbes){catalog, sampler_uses_bpf(sampler) ? sampler_backend(sampler) : NULL,
                             g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    if (!probes->backend)
        log_notice("no markers: they need the BPF sampler; use sudo, or " OTHER_WAY);
    return probes;
}

void marker_probes_destroy(MarkerProbes *probes) {
    if (probes)
        g_hash_table_unref(probes->attached);
    g_free(probes);
}

static bool probe(MarkerProbes *probes, pid_t pid, Image *image, const char *symbol, uint32_t flag,
                  GError **error) {
    uint64_t address = namer_find_symbol(catalog_namer(probes->catalog, image), symbol);
    const Segment *segment = address ? binary_segment_at(image->index->binary, address) : NULL;
    if (!segment)
        return fail(error, "%s is stripped, and the runtime's library is not installed",
                    image->file->path);
    return bpf_sampler_probe(probes->backend, pid, image->file->fd,
                             address - segment->address + segment->file_offset, flag, error);
}

void marker_probes_attach(MarkerProbes *probes, pid_t pid, Image *runtime) {
    if (!probes->backend ||
        !g_hash_table_add(probes->attached,
                          g_strdup_printf("%d %s", pid, binary_id(runtime->index->binary))))
        return;
    const char *version = runtime->index->runtime->version;
    if (version && ghc_version_number(version) >= FIRST_VERSION_THAT_SKIPS_PRIMOPS)
        log_notice("with GHC %s, markers reach the runtime only under +RTS -l", version);
    if (!namer_find_symbol(catalog_namer(probes->catalog, runtime), "stg_traceMarkerzh"))
        catalog_wait_for(probes->catalog, runtime);
    g_autoptr(GError) error = NULL;
    if (!probe(probes, pid, runtime, "stg_traceMarkerzh", SNAPSHOT_MARKER, &error) ||
        !probe(probes, pid, runtime, "stg_traceEventzh", SNAPSHOT_MESSAGE, &error))
        log_notice("no markers from process %d: %s; " OTHER_WAY, pid, error->message);
}

static Image *open_image(MarkerProbes *probes, const char *path) {
    MappedFile *file = mapped_file_open_path(path);
    Image *image = atlas_image(catalog_atlas(probes->catalog), file);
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
    if (image && image->index->runtime)
        marker_probes_attach(probes, pid, image);
}
