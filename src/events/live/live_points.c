#include "events/live/live_points.h"

#include "binary/instructions.h"
#include "capture/bpf_sampler.h"
#include "code/building_sites.h"
#include "names/object_lookup.h"
#include "profile/amounts.h"
#include "rts/closure.h"
#include "rts/info_table.h"

// So that placing them, and removing them, takes under a second.
#define MOST_SITES 4000
#define MOST_SITES_ONE_BY_ONE 8

static bool add_site(GArray *points, MappedFile *file, const Binary *binary,
                     const RtsLayout *layout, const BuildingSite *site) {
    Memory memory = binary_memory(binary);
    ClosureInfo info = {0};
    Instruction instruction;
    bool is_known = closure_info_read(&memory, layout, site->code, &info) &&
                    instruction_at(binary, site->address, &instruction);
    closure_info_clear(&info);
    uint32_t words = info.words - closure_extra_words(layout);
    if (!is_known || words > UINT8_MAX || site->bytes_below % WORD != 0 ||
        site->bytes_below / WORD >= MAX_WORDS_BELOW)
        return false;
    const Segment *segment = binary_segment_at(binary, site->address);
    ProbePoint point = {mapped_file_ref(file),
                        site->address - segment->address + segment->file_offset,
                        site->is_heap_check ? PROBE_HEAP_CHECK : PROBE_BUILDING,
                        !instruction.is_emulated,
                        true,
                        (uint32_t)(site->bytes_below / WORD),
                        (uint8_t)words};
    g_array_append_val(points, point);
    return true;
}

static bool refuse_name(const char *path, Namer *namer, const RtsLayout *layout, const char *name,
                        bool is_dynamic, GError **error) {
    g_autoptr(GPtrArray) alike = g_ptr_array_new_with_free_func(g_free);
    if (namer)
        object_lookup_alike(namer, layout, name, alike);
    g_ptr_array_add(alike, NULL);
    g_autofree char *list = g_strjoinv("', '", (char **)alike->pdata);
    if (*list)
        return fail(error, "%s has no objects called '%s'; the nearest names are '%s'", path, name,
                    list);
    return fail(error,
                "%s has no objects called '%s'%s; use a name that 'ghc-spy heap' prints, or -e "
                "live for all objects",
                path, name,
                is_dynamic
                    ? " in the executable itself, and those of its libraries cannot be followed"
                    : "");
}

// Other files name a library's code through their own tables of addresses, which are not searched.
// So only the executable's own kinds are followed.
static bool add_building_sites(const EventSetup *setup, const GPtrArray *files, GArray *points,
                               GError **error) {
    Symbolizer *symbolizer = setup->emitter->builder.symbolizer;
    ImageCache *images = symbolizer_images(symbolizer);
    const char *name = setup->request->argument;
    MappedFile *file = files->pdata[0];
    Image *image = image_cache_image(images, file);
    Namer *namer = image->index ? symbolizer_namer(symbolizer, image) : NULL;
    RtsLayout layout = program_files_layout(images, files);
    g_autoptr(GArray) codes = namer ? object_lookup(namer, &layout, name) : NULL;
    if (!codes || codes->len == 0)
        return refuse_name(file->path, namer, &layout, name,
                           file != program_files_runtime(images, files), error);
    bool is_bulk = bpf_probes_come_in_bulk(bpf_sampler_program(sampler_backend(setup->sampler)));
    size_t most = is_bulk ? MOST_SITES : MOST_SITES_ONE_BY_ONE;
    g_autoptr(GArray) sites = building_sites_find(image->index, codes, MOST_SITES);
    if (!sites || sites->len > most)
        return fail(error,
                    "%s builds %s in over %s places, which are too many to probe%s; use -e live, "
                    "or name a rarer object that holds it",
                    file->path, name, spell_count(most).text, is_bulk ? "" : " before Linux 6.6");
    FOR_EACH_ELEMENT (const BuildingSite, site, sites) {
        if (!add_site(points, file, image->index->binary, &layout, site))
            return fail(error,
                        "%s builds %s where it cannot be probed, as it is very large or is built "
                        "together with many others; use -e live",
                        file->path, name);
    }
    return sites->len > 0 ||
           fail(error, "%s never builds %s in the heap; use a name that 'ghc-spy heap' prints",
                file->path, name);
}

bool live_find_points(const EventSetup *setup, const GPtrArray *files, GArray *points,
                      GError **error) {
    static const RuntimePoint wanted[] = {{"gcStableNameTable", PROBE_SURVIVORS, BREAK_IN_C}, {0}};
    return probe_points_add_runtime(points, setup->emitter->builder.symbolizer, files, wanted,
                                    error) &&
           (!setup->request->argument || add_building_sites(setup, files, points, error));
}
