#include "collector/catalog.h"

#include "base/clock.h"
#include "base/log.h"
#include "collector/search_jobs.h"
#include "names/kernel_names.h"

#define WAIT_STEP_MICROSECONDS 2000
#define CHANGE_CHECK_INTERVAL (2 * MILLISECOND)

typedef struct {
    Catalog *catalog;
    Image *image;
    CodeFile file;
    Namer *namer;
    SearchJob *search;
    bool has_changed;
    uint64_t next_change_check;
} ImageNames;

struct Catalog {
    Atlas *atlas;
    SearchJobs *jobs;
    GPtrArray *searching; // of ImageNames
    const Sink *sink;
    SampleCounts *counts;
    uint32_t last_location;
    uint32_t last_file;
    KernelNames *kernel_names;
    CodeFile kernel;
    GHashTable *kernel_locations;
};

Catalog *catalog_create(const SymbolSources *sources) {
    Catalog *catalog = g_new0(Catalog, 1);
    catalog->atlas = atlas_create();
    catalog->jobs = search_jobs_create(sources);
    catalog->searching = g_ptr_array_new();
    catalog->kernel = (CodeFile){++catalog->last_file, text_new("kernel")};
    catalog->kernel_locations =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)location_destroy);
    return catalog;
}

void catalog_destroy(Catalog *catalog) {
    if (!catalog)
        return;
    atlas_destroy(catalog->atlas);
    search_jobs_destroy(catalog->jobs);
    g_ptr_array_unref(catalog->searching);
    kernel_names_destroy(catalog->kernel_names);
    g_hash_table_unref(catalog->kernel_locations);
    code_file_clear(&catalog->kernel);
    g_free(catalog);
}

Atlas *catalog_atlas(const Catalog *catalog) {
    return catalog->atlas;
}

static void image_names_destroy(void *pointer) {
    ImageNames *names = pointer;
    g_ptr_array_remove(names->catalog->searching, names);
    search_job_release(names->search);
    namer_destroy(names->namer);
    code_file_clear(&names->file);
    g_free(names);
}

static ImageNames *names_of(Catalog *catalog, Image *image) {
    if (image->names)
        return image->names;
    g_autofree char *name = g_path_get_basename(image->file->path);
    ImageNames *names = g_new(ImageNames, 1);
    *names = (ImageNames){catalog,
                          image,
                          {++catalog->last_file, text_new(name), text_new(image->file->path),
                           image->index ? text_new(binary_id(image->index->binary)) : NULL},
                          image->index ? namer_create(image->index) : NULL,
                          search_jobs_start(catalog->jobs, image)};
    if (names->search)
        g_ptr_array_add(catalog->searching, names);
    image->names = names;
    image->destroy_names = image_names_destroy;
    return names;
}

Namer *catalog_namer(Catalog *catalog, Image *image) {
    return names_of(catalog, image)->namer;
}

// A file that has been rewritten no longer holds the code that ran.
static void name_location(ImageNames *names, const Site *site) {
    if (!names->has_changed && clock_until(names->next_change_check) == 0) {
        names->has_changed = mapped_file_changed(names->image->file);
        names->next_change_check = clock_now() + CHANGE_CHECK_INTERVAL;
    }
    const CodeIndex *index = names->image->index;
    site->location->procedure = site->procedure - (index ? binary_base(index->binary) : 0);
    namer_name(names->has_changed ? NULL : names->namer, site->location);
}

const Location *catalog_name_site(Catalog *catalog, Site *site) {
    if (site->marker) {
        site->location = location_create_marker(++catalog->last_location, site->marker);
        return site->location;
    }
    ImageNames *names = names_of(catalog, site->image);
    const CodeIndex *index = site->image->index;
    site->location = g_new(Location, 1);
    *site->location = (Location){++catalog->last_location, &names->file,
                                 site->address - (index ? binary_base(index->binary) : 0),
                                 .is_stg = site->kind == SITE_STG};
    name_location(names, site);
    return site->location;
}

const Location *catalog_marker(Catalog *catalog, const char *name) {
    return catalog_location(catalog, atlas_marker(catalog->atlas, name));
}

const Location *catalog_kernel_location(Catalog *catalog, uint64_t address) {
    if (!catalog->kernel_names) {
        catalog->kernel_names = kernel_names_read("/proc/kallsyms");
        if (!kernel_names_available(catalog->kernel_names))
            log_notice("kernel frames have no names; they need root or CAP_SYSLOG");
    }
    Location *location = g_hash_table_lookup(catalog->kernel_locations, as_key(address));
    if (!location) {
        location = g_new(Location, 1);
        *location = (Location){++catalog->last_location, &catalog->kernel};
        kernel_name(catalog->kernel_names, address, location);
        g_hash_table_insert(catalog->kernel_locations, as_key(address), location);
    }
    return location;
}

void catalog_report_to(Catalog *catalog, const Sink *sink, SampleCounts *counts) {
    catalog->sink = sink;
    catalog->counts = counts;
}

static void rename_site(ImageNames *names, const Site *site) {
    const Sink *sink = names->catalog->sink;
    SampleCounts *counts = names->catalog->counts;
    Frame before = frame_copy(location_innermost(site->location));
    name_location(names, site);
    const Frame *after = location_innermost(site->location);
    if (counts) {
        counts->by_leaf_quality[before.quality] -= site->leaf_samples;
        counts->by_leaf_quality[after->quality] += site->leaf_samples;
    }
    if (sink && sink->renamed &&
        (before.name != after->name || before.source != after->source ||
         before.package != after->package))
        sink->renamed(sink->context, site->location);
    frame_clear(&before);
}

static void rename_sites(ImageNames *names) {
    for (size_t kind = 0; kind < G_N_ELEMENTS(names->image->sites); kind++) {
        GHashTableIter iterator;
        g_hash_table_iter_init(&iterator, names->image->sites[kind]);
        for (const Site *site; g_hash_table_iter_next(&iterator, NULL, (void **)&site);) {
            if (site->location)
                rename_site(names, site);
        }
    }
}

const char *catalog_update(Catalog *catalog) {
    for (guint i = catalog->searching->len; i-- > 0;) {
        ImageNames *names = catalog->searching->pdata[i];
        g_auto(FoundNames) found = {0};
        if (!search_job_take(names->search, &found))
            continue;
        g_ptr_array_remove_index(catalog->searching, i);
        g_clear_pointer(&names->search, search_job_release);
        if ((found.debug_file || found.recovered) && !mapped_file_changed(names->image->file)) {
            namer_adopt(names->namer, &found);
            rename_sites(names);
        }
    }
    return catalog->searching->len > 0
               ? or_empty(((ImageNames *)catalog->searching->pdata[0])->file.name)
               : NULL;
}

bool catalog_is_searching(Catalog *catalog, Image *image) {
    return names_of(catalog, image)->search;
}

void catalog_wait_for(Catalog *catalog, Image *image) {
    const ImageNames *names = names_of(catalog, image);
    for (catalog_update(catalog); names->search; catalog_update(catalog)) {
        log_status("finding names for %s", or_empty(names->file.name));
        g_usleep(WAIT_STEP_MICROSECONDS);
    }
    log_clear_status();
}

void catalog_finish(Catalog *catalog) {
    while (catalog->searching->len > 0)
        catalog_wait_for(catalog, ((ImageNames *)catalog->searching->pdata[0])->image);
}
