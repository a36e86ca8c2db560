#include "inspect/inspection.h"

#include "base/files.h"
#include "base/log.h"
#include "binary/debug_file.h"
#include "binary/symbols.h"
#include "capture/bpf_sampler.h"
#include "code/runtime_lookup.h"
#include "inspect/inspection_advice.h"
#include "names/named_code.h"
#include "names/sibling/sibling_search.h"
#include "names/sources/symbol_names.h"
#include "process/process.h"
#include "process/procfs.h"
#include "process/tracee.h"
#include "profile/sample.h"
#include "rts/files/ipe.h"

#include <errno.h>
#include <unistd.h>

#define PROBES 4000
#define OWN_PROBES 1000

void inspection_destroy(Inspection *inspection) {
    if (!inspection)
        return;
    g_free(inspection->path);
    g_free(inspection->build_id);
    g_free(inspection->version);
    g_free(inspection->way);
    g_free(inspection->sibling);
    g_free(inspection->bpf_refusal);
    g_free(inspection->ptrace_refusal);
    g_ptr_array_unref(inspection->advice);
    g_free(inspection);
}

static void count_sources(Inspection *inspection, const NamedCode *code) {
    Binary *binary = code->index->binary;
    const GArray *symbols = namer_sources(code->namer)->symbols;
    const IpeMap *map = namer_sources(code->namer)->ipe;
    for (guint i = 0; i < symbols->len; i++)
        inspection->exposed_symbols += symbol_is_exposed(&g_array_index(symbols, Symbol, i));
    g_autoptr(GPtrArray) needed = binary_needed(binary);
    FOR_EACH (const char *, library, needed)
        inspection->haskell_libraries += g_str_has_prefix(library, "libHS") ? 1 : 0;
    inspection->symbols = symbols->len;
    inspection->is_stripped = !binary_section(binary, ".symtab").handle;
    inspection->has_debug_file = binary_debug_file(binary);
    inspection->has_dwarf = binary_dwarf(binary);
    inspection->mapped_tables = ipe_map_size(map);
    inspection->mapped_modules = ipe_map_module_count(map);
    const Sibling *sibling = namer_sibling(code->namer);
    inspection->sibling = sibling ? sibling_describe(sibling) : NULL;
    inspection->sibling_score = sibling ? sibling_score(sibling) : (SiblingScore){0};
    inspection->archives = code->archive_count;
    inspection->recovered_symbols = code->recovered_symbols;
    inspection->guessed_spans = code->guessed_spans;
}

// `guessed`, which may be NULL, counts by package the probes that get only a guess.
static void probe(const NamedCode *code, Extent extent, uint64_t count, Coverage *coverage,
                  GHashTable *guessed) {
    static const CodeFile no_file;
    for (uint64_t i = 0; i < count; i++) {
        g_autoptr(Location) location = named_code_locate(
            code, &no_file, extent.start + i * (extent.end - extent.start) / count);
        const Frame *frame = location_innermost(location);
        if (frame->kind != FRAME_HASKELL)
            continue;
        coverage->probes++;
        coverage->by_quality[frame->quality]++;
        coverage->private += frame->quality == NAME_MODULE && frame_is_private(frame);
        coverage->with_source += frame->source != NULL;
        if (guessed && frame->quality == NAME_GUESSED)
            g_hash_table_insert(
                guessed, (void *)text_ref(frame->package),
                as_key(GPOINTER_TO_SIZE(g_hash_table_lookup(guessed, frame->package)) + 1));
    }
}

// Cabal gives the packages of the project that it builds the unit id "NAME-VERSION-inplace". So
// does GHC's build to its own libraries, which shows in that of containers.
static bool is_own(const Module *module, bool ghc_is_in_place) {
    return !module->unit || (!ghc_is_in_place && strstr(module->unit, "-inplace"));
}

// A program's own code may be too small a part of the file to show in the whole.
static void probe_own_modules(Inspection *inspection, const NamedCode *code) {
    g_autoptr(GPtrArray) modules = module_map_modules(namer_sources(code->namer)->modules);
    bool ghc_is_in_place = false;
    uint64_t size = 0;
    FOR_EACH (const Module *, module, modules)
        ghc_is_in_place |= g_str_has_prefix(or_empty(module->unit), "containers-") &&
                           strstr(module->unit, "-inplace");
    FOR_EACH (const Module *, module, modules)
        size += is_own(module, ghc_is_in_place) ? module->code.end - module->code.start : 0;
    FOR_EACH (const Module *, module, modules) {
        if (is_own(module, ghc_is_in_place) && size > 0)
            probe(code, module->code, OWN_PROBES * (module->code.end - module->code.start) / size,
                  &inspection->own_coverage, NULL);
    }
}

static bool adopt_sibling(const NamedCode *code, const MappedFile *file,
                          const SymbolSources *sources, GError **error) {
    g_autoptr(GHashTable) ids = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_add(ids, (char *)binary_id(code->index->binary));
    g_autoptr(GHashTable) verdicts = sibling_verdicts_create();
    g_autofree char *name = g_path_get_basename(file->path);
    namer_adopt_sibling(code->namer, sibling_find(sources, code->index, name, verdicts));
    return sibling_verdicts_check(verdicts, sources, ids, error);
}

static char *try_bpf(void) {
    g_autoptr(GError) error = NULL;
    SamplerOptions options = {{TARGET_PROCESSES},
                              {DEFAULT_MAX_STACK},
                              .trigger_count = 1,
                              .triggers = {{TRIGGER_TIMER, "cpu", DEFAULT_FREQUENCY,
                                            sampling_period(DEFAULT_FREQUENCY)}}};
    Backend *backend = bpf_sampler_create(&options, &error);
    if (backend)
        backend->destroy(backend);
    return error ? g_strdup(error->message) : NULL;
}

static Inspection *inspect(const MappedFile *file, const SymbolSources *sources, GError **error) {
    Binary *binary = mapped_file_binary(file);
    g_autoptr(NamedCode) code = binary ? named_code_create(binary) : NULL;
    if (!code || (!code->version && !code->index->runtime)) {
        fail(error, "%s is not %s; if it is a wrapper, inspect the program that it starts",
             file->path, code ? "built by GHC" : "an x86-64 or aarch64 ELF file");
        return NULL;
    }
    if (!symbol_sources_check(sources, error) || !adopt_sibling(code, file, sources, error))
        return NULL;
    binary_adopt_debug_file(binary, debug_file_find(binary, file->root, file->path));
    log_status("finding names for %s", file->path);
    named_code_search(code, sources, file->root, file->status.st_uid);
    log_clear_status();
    Inspection *inspection = g_new(Inspection, 1);
    *inspection = (Inspection){
        g_strdup(file->path),     g_strdup(binary_id(binary)),
        g_strdup(code->version),  code->index->runtime ? g_strdup(code->index->runtime->way) : NULL,
        .bpf_refusal = try_bpf(), .advice = g_ptr_array_new_with_free_func(g_free)};
    inspection->gets_debug_information = binary_machine(binary)->gets_debug_information;
    count_sources(inspection, code);
    g_autoptr(GHashTable) guessed = g_hash_table_new_full(NULL, NULL, text_destroy, NULL);
    Section text = binary_section(binary, ".text");
    probe(code, (Extent){text.address, text.address + text.bytes.size}, PROBES,
          &inspection->coverage, guessed);
    probe_own_modules(inspection, code);
    inspection_advise(inspection, guessed);
    return inspection;
}

Inspection *inspect_file(const char *path, const SymbolSources *sources, GError **error) {
    g_autofree char *found = access(path, F_OK) == 0 ? NULL : g_find_program_in_path(path);
    auto_fd probe = open_regular_file(OWN_ROOT, found ? found : path);
    if (probe < 0) {
        fail(error, "cannot read %s: %s; name a program, or a process with -p", path,
             g_strerror(errno));
        return NULL;
    }
    MappedFile *file = mapped_file_open_path(found ? found : path);
    Inspection *inspection = inspect(file, sources, error);
    mapped_file_unref(file);
    long scope = system_setting("/proc/sys/kernel/yama/ptrace_scope", 0);
    if (inspection && scope > (geteuid() == 0 ? 2 : 1))
        inspection->ptrace_refusal = g_strdup("kernel.yama.ptrace_scope forbids it; set that to 1");
    return inspection;
}

// The program's own file, where the runtime is a shared library.
static const Image *main_image(ImageCache *images, const CodeMap *map) {
    for (guint i = 0; i < map->mappings->len; i++) {
        MappedFile *file = g_array_index(map->mappings, Mapping, i).file;
        const Image *image = file ? image_cache_image(images, file) : NULL;
        g_autofree char *version =
            image && image->index ? code_index_ghc_version(image->index) : NULL;
        if (version && !g_str_has_prefix(or_empty(binary_soname(image->index->binary)), "libHS"))
            return image;
    }
    return runtime_lookup(images, map).image;
}

Inspection *inspect_process(pid_t pid, const SymbolSources *sources, GError **error) {
    g_autoptr(ImageCache) images = image_cache_create();
    g_autoptr(CodeMap) map = runtime_require(images, pid, error);
    Inspection *inspection = map ? inspect(main_image(images, map)->file, sources, error) : NULL;
    if (!inspection)
        return NULL;
    LoadedRuntime runtime = runtime_lookup(images, map);
    if (!inspection->way)
        inspection->way = g_strdup(runtime.image->index->runtime->way);
    // Reading its memory takes the same right as tracing it, and does not stop it.
    Memory memory = process_memory(pid);
    uint64_t word;
    g_autoptr(GError) refusal = NULL;
    if (!memory_word(&memory, runtime.file.variables.start, &word) &&
        !tracee_refused(pid, errno, &refusal))
        inspection->ptrace_refusal = g_strdup(refusal->message);
    g_autofree Runtime *running = g_new(Runtime, 1);
    if (runtime_find(&memory, &runtime.file, running)) {
        inspection->has_settings = runtime_settings_read(running, &memory, &inspection->settings);
        inspection->has_sparks = runtime_sparks_read(running, &memory, &inspection->sparks);
    }
    return inspection;
}
