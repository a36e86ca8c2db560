#include "names/symbolizer.h"

#include "base/clock.h"
#include "base/containers.h"
#include "base/log.h"
#include "names/name_jobs.h"
#include "names/sources/kernel_names.h"

#define WAIT_STEP_MICROSECONDS 2000
#define CHANGE_CHECK_INTERVAL (2 * MILLISECOND)

typedef struct {
    const Site *site;
    Location *location; // NULL until it is named

    bool is_provisional;
} NamedSite;

typedef struct {
    Symbolizer *symbolizer;
    Image *image;
    CodeFile file;
    Namer *namer;
    NameJob *jobs[JOB_KIND_COUNT];
    bool has_changed;
    uint64_t next_change_check;
    GArray *sites; // of NamedSite, by the site's number
    size_t provisional_count;
    GHashTable *derived; // Location, by the GBytes of a Derivation
    uint64_t derived_at; // the count of renames
} ImageNames;

struct Symbolizer {
    uint64_t renames;
    ImageCache *images;
    GPtrArray *names; // ImageNames or NULL, by the image's number
    GArray *pseudo_sites;
    NameJobs *jobs;
    GPtrArray *searching; // of ImageNames
    const Sink *sink;
    uint32_t last_location;
    uint32_t last_file;
    KernelNames *kernel_names;
    CodeFile kernel;
    GHashTable *kernel_locations;
    GHashTable *named_locations; // by their frame's name
};

static void named_site_clear(void *named) {
    location_destroy(((NamedSite *)named)->location);
}

static GArray *named_sites_create(void) {
    GArray *sites = g_array_new(false, true, sizeof(NamedSite));
    g_array_set_clear_func(sites, named_site_clear);
    return sites;
}

static void image_names_destroy(void *pointer) {
    ImageNames *names = pointer;
    if (!names)
        return;
    g_ptr_array_remove(names->symbolizer->searching, names);
    g_array_unref(names->sites);
    g_hash_table_unref(names->derived);
    for (NameJobKind kind = 0; kind < JOB_KIND_COUNT; kind++)
        name_job_release(names->jobs[kind]);
    namer_destroy(names->namer);
    code_file_clear(&names->file);
    g_free(names);
}

Symbolizer *symbolizer_create(const SymbolSources *sources) {
    Symbolizer *symbolizer = g_new0(Symbolizer, 1);
    symbolizer->images = image_cache_create();
    symbolizer->names = g_ptr_array_new_with_free_func(image_names_destroy);
    symbolizer->pseudo_sites = named_sites_create();
    symbolizer->jobs = name_jobs_create(sources);
    symbolizer->searching = g_ptr_array_new();
    symbolizer->kernel = (CodeFile){++symbolizer->last_file, text_new("kernel")};
    symbolizer->kernel_locations =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)location_destroy);
    symbolizer->named_locations =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)location_destroy);
    return symbolizer;
}

void symbolizer_destroy(Symbolizer *symbolizer) {
    if (!symbolizer)
        return;
    g_ptr_array_unref(symbolizer->names);
    g_array_unref(symbolizer->pseudo_sites);
    image_cache_destroy(symbolizer->images);
    name_jobs_destroy(symbolizer->jobs);
    g_ptr_array_unref(symbolizer->searching);
    kernel_names_destroy(symbolizer->kernel_names);
    g_hash_table_unref(symbolizer->kernel_locations);
    g_hash_table_unref(symbolizer->named_locations);
    code_file_clear(&symbolizer->kernel);
    g_free(symbolizer);
}

uint64_t symbolizer_renames(const Symbolizer *symbolizer) {
    return symbolizer->renames;
}

ImageCache *symbolizer_images(const Symbolizer *symbolizer) {
    return symbolizer->images;
}

static void drop_names(void *context, const Image *image) {
    GPtrArray *names = ((Symbolizer *)context)->names;
    if (image->number < names->len)
        g_clear_pointer(&names->pdata[image->number], image_names_destroy);
}

void symbolizer_sweep(Symbolizer *symbolizer, uint64_t idle_time) {
    image_cache_sweep(symbolizer->images, idle_time, drop_names, symbolizer);
}

static bool is_searching(const ImageNames *names) {
    return names->jobs[JOB_RECOVERY] || names->jobs[JOB_SIBLING];
}

static ImageNames *names_of(Symbolizer *symbolizer, Image *image) {
    if (image->number >= symbolizer->names->len)
        g_ptr_array_set_size(symbolizer->names, (gint)image->number + 1);
    if (symbolizer->names->pdata[image->number])
        return symbolizer->names->pdata[image->number];
    g_autofree char *name = g_path_get_basename(image->file->path);
    ImageNames *names = g_new(ImageNames, 1);
    *names = (ImageNames){symbolizer,
                          image,
                          {++symbolizer->last_file, text_new(name), text_new(image->file->path),
                           image->index ? text_new(binary_id(image->index->binary)) : NULL},
                          image->index ? namer_create(image->index) : NULL,
                          .sites = named_sites_create(),
                          .derived = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
                                                           (GDestroyNotify)g_bytes_unref,
                                                           (GDestroyNotify)location_destroy)};
    for (NameJobKind kind = 0; kind < JOB_KIND_COUNT; kind++)
        names->jobs[kind] = name_jobs_start(symbolizer->jobs, image, kind);
    if (is_searching(names))
        g_ptr_array_add(symbolizer->searching, names);
    symbolizer->names->pdata[image->number] = names;
    return names;
}

Namer *symbolizer_namer(Symbolizer *symbolizer, Image *image) {
    return names_of(symbolizer, image)->namer;
}

// A file that has been rewritten no longer holds the code that ran.
static void name_location(ImageNames *names, NamedSite *named, bool may_wait) {
    if (!names->has_changed && clock_until(names->next_change_check) == 0) {
        names->has_changed = mapped_file_changed(names->image->file);
        names->next_change_check = clock_now() + CHANGE_CHECK_INTERVAL;
    }
    const CodeIndex *index = names->image->index;
    named->location->procedure = named->site->procedure - (index ? binary_base(index->binary) : 0);
    Namer *namer = names->has_changed ? NULL : names->namer;
    names->provisional_count -= named->is_provisional;
    named->is_provisional = false;
    if (may_wait || !names->symbolizer->sink)
        namer_name(namer, named->location);
    else
        named->is_provisional = !namer_name_without_waiting(namer, named->location);
    names->provisional_count += named->is_provisional;
}

static void rename_site(ImageNames *names, NamedSite *site, bool may_wait) {
    const Sink *sink = names->symbolizer->sink;

    Frame before = frame_copy(location_innermost(site->location));
    name_location(names, site, may_wait);
    names->symbolizer->renames++;
    const Frame *after = location_innermost(site->location);
    if (sink && sink->renamed &&
        (before.name != after->name || before.source != after->source ||
         before.package != after->package))
        sink->renamed(sink->context, site->location);
    frame_clear(&before);
}

static NamedSite *named_site(Symbolizer *symbolizer, const Site *site) {
    ImageNames *names = site->image ? names_of(symbolizer, site->image) : NULL;
    GArray *sites = names ? names->sites : symbolizer->pseudo_sites;
    if (site->number >= sites->len)
        g_array_set_size(sites, site->number + 1);
    NamedSite *named = &g_array_index(sites, NamedSite, site->number);
    if (named->location)
        return named;
    named->site = site;
    if (!names) {
        named->location = location_create_pseudo(++symbolizer->last_location, site->pseudo_name);
        return named;
    }
    const CodeIndex *index = site->image->index;
    named->location = g_new(Location, 1);
    *named->location =
        (Location){++symbolizer->last_location, &names->file,
                   site->address - (index ? binary_base(index->binary) : 0),
                   .is_stg = site->kind != SITE_NATIVE, .is_inferred = site->kind == SITE_INFERRED};
    name_location(names, named, false);
    return named;
}

const Location *symbolizer_location(Symbolizer *symbolizer, const Site *site) {
    return named_site(symbolizer, site)->location;
}

const Location *symbolizer_code_location(Symbolizer *symbolizer, Image *image, uint64_t code) {
    NamedSite *named = named_site(symbolizer, image_site(image, code, SITE_STG));
    if (named->is_provisional)
        rename_site(names_of(symbolizer, image), named, true);
    return named->location;
}

const Location *symbolizer_static_closure_location(Symbolizer *symbolizer, Image *image,
                                                   uint64_t closure) {
    Namer *namer = symbolizer_namer(symbolizer, image);
    uint64_t code = namer ? namer_static_closure_code(namer, closure) : 0;
    return code ? symbolizer_code_location(symbolizer, image, code) : NULL;
}

Text symbolizer_closure_type(Symbolizer *symbolizer, Image *image, uint64_t code) {
    Namer *namer = symbolizer_namer(symbolizer, image);
    IpeEntry entry;
    return namer && namer_info_table_entry(namer, code, &entry) && *entry.haskell_type
               ? text_new(entry.haskell_type)
               : NULL;
}

bool symbolizer_info_table_entry(Symbolizer *symbolizer, const Site *site, IpeEntry *out) {
    Namer *namer = site->image ? symbolizer_namer(symbolizer, site->image) : NULL;
    return namer && namer_info_table_entry(namer, site->address, out);
}

const Location *symbolizer_named_location(Symbolizer *symbolizer, const Frame *frame) {
    Location *location = g_hash_table_lookup(symbolizer->named_locations, frame->name);
    if (!location) {
        Frame copy = frame_copy(frame);
        location = g_new(Location, 1);
        *location = (Location){++symbolizer->last_location, .frame_count = 1,
                               .frames = g_memdup2(&copy, sizeof copy)};
        g_hash_table_insert(symbolizer->named_locations, (void *)frame->name, location);
    }
    return location;
}

static void derive(Symbolizer *symbolizer, const Derivation *derivation, Location *location) {
    const Location *from[MAX_DERIVING_SITES] = {0};
    for (size_t i = 0; i < MAX_DERIVING_SITES && derivation->sites[i]; i++)
        from[i] = symbolizer_location(symbolizer, derivation->sites[i]);
    frame_clear(location->frames);
    derivation->name(derivation, from, location);
}

const Location *symbolizer_derived_location(Symbolizer *symbolizer, const Derivation *derivation) {
    GHashTable *derived = names_of(symbolizer, derivation->sites[0]->image)->derived;
    g_autoptr(GBytes) key = g_bytes_new(derivation, sizeof *derivation);
    Location *location = g_hash_table_lookup(derived, key);
    if (!location) {
        location = location_create_pseudo(++symbolizer->last_location, NULL);
        derive(symbolizer, derivation, location);
        g_hash_table_insert(derived, g_bytes_ref(key), location);
    }
    return location;
}

static void derive_again(ImageNames *names) {
    Symbolizer *symbolizer = names->symbolizer;
    if (names->derived_at == symbolizer->renames)
        return;
    FOR_EACH_ENTRY (key, value, names->derived) {
        Location *location = value;
        g_auto(Text) before = text_ref(location->frames->name);
        derive(symbolizer, g_bytes_get_data(key, NULL), location);
        if (symbolizer->sink && symbolizer->sink->renamed && before != location->frames->name)
            symbolizer->sink->renamed(symbolizer->sink->context, location);
    }
    names->derived_at = symbolizer->renames;
}

const Location *symbolizer_pseudo_location(Symbolizer *symbolizer, const char *name) {
    return symbolizer_location(symbolizer, image_cache_pseudo_site(symbolizer->images, name));
}

const Location *symbolizer_kernel_location(Symbolizer *symbolizer, uint64_t address) {
    if (!symbolizer->kernel_names) {
        symbolizer->kernel_names = kernel_names_read("/proc/kallsyms");
        if (!kernel_names_available(symbolizer->kernel_names))
            log_notice("kernel frames have no names; they need root or CAP_SYSLOG");
    }
    Location *location = g_hash_table_lookup(symbolizer->kernel_locations, as_key(address));
    if (!location) {
        location = g_new(Location, 1);
        *location = (Location){++symbolizer->last_location, &symbolizer->kernel};
        kernel_name(symbolizer->kernel_names, address, location);
        g_hash_table_insert(symbolizer->kernel_locations, as_key(address), location);
    }
    return location;
}

void symbolizer_set_sink(Symbolizer *symbolizer, const Sink *sink) {
    symbolizer->sink = sink;
}

static void rename_all(ImageNames *names) {
    for (guint i = 0; i < names->sites->len; i++) {
        NamedSite *site = &g_array_index(names->sites, NamedSite, i);
        if (site->location)
            rename_site(names, site, false);
    }
}

static void rename_provisional(ImageNames *names, bool may_wait) {
    for (guint i = 0; i < names->sites->len && names->provisional_count > 0; i++) {
        NamedSite *site = &g_array_index(names->sites, NamedSite, i);
        if (site->is_provisional)
            rename_site(names, site, may_wait);
    }
}

// Returns an image that still has provisional names, or NULL.
static const ImageNames *update_provisional(const Symbolizer *symbolizer) {
    const ImageNames *unfinished = NULL;
    FOR_EACH (ImageNames *, names, symbolizer->names) {
        if (names && names->provisional_count > 0 && namer_has_news(names->namer))
            rename_provisional(names, false);
        if (names)
            derive_again(names);
        unfinished = names && names->provisional_count > 0 ? names : unfinished;
    }
    return unfinished;
}

static void take_results(ImageNames *names) {
    g_auto(FoundNames) found = {0};
    g_autoptr(Sibling) sibling = NULL;
    for (NameJobKind kind = 0; kind < JOB_KIND_COUNT; kind++) {
        if (names->jobs[kind] && name_job_take(names->jobs[kind], &found, &sibling))
            g_clear_pointer(&names->jobs[kind], name_job_release);
    }
    bool has_found = found.debug_file || found.recovered;
    if ((!has_found && !sibling) || mapped_file_changed(names->image->file))
        return;
    if (has_found)
        namer_adopt(names->namer, &found);
    if (sibling)
        namer_adopt_sibling(names->namer, g_steal_pointer(&sibling));
    rename_all(names);
}

const char *symbolizer_update(Symbolizer *symbolizer) {
    for (guint i = symbolizer->searching->len; i-- > 0;) {
        take_results(symbolizer->searching->pdata[i]);
        if (!is_searching(symbolizer->searching->pdata[i]))
            g_ptr_array_remove_index(symbolizer->searching, i);
    }
    const ImageNames *unfinished = update_provisional(symbolizer);
    if (symbolizer->searching->len > 0)
        unfinished = symbolizer->searching->pdata[0];
    return unfinished ? or_empty(unfinished->file.name) : NULL;
}

bool symbolizer_is_searching(Symbolizer *symbolizer, Image *image) {
    return is_searching(names_of(symbolizer, image));
}

void symbolizer_wait_for(Symbolizer *symbolizer, Image *image) {
    ImageNames *names = names_of(symbolizer, image);
    for (symbolizer_update(symbolizer); is_searching(names); symbolizer_update(symbolizer)) {
        log_status("finding names for %s", or_empty(names->file.name));
        g_usleep(WAIT_STEP_MICROSECONDS);
    }
    rename_provisional(names, true);
    derive_again(names);
    log_clear_status();
}

void symbolizer_finish(Symbolizer *symbolizer) {
    while (symbolizer->searching->len > 0)
        symbolizer_wait_for(symbolizer, ((ImageNames *)symbolizer->searching->pdata[0])->image);
}
