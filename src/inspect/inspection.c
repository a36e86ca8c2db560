#include "inspect/inspection.h"

#include "base/files.h"
#include "base/log.h"
#include "binary/debug_file.h"
#include "binary/symbols.h"
#include "capture/bpf_sampler.h"
#include "code/runtime_lookup.h"
#include "names/named_code.h"
#include "process/process.h"
#include "process/procfs.h"
#include "process/tracee.h"
#include "profile/sample.h"
#include "rts/ipe.h"

#include <errno.h>
#include <unistd.h>

#define PROBES 4000
#define PACKAGES_NAMED_IN_ADVICE 6
#define GOOD_PERCENT 90

void inspection_destroy(Inspection *inspection) {
    if (!inspection)
        return;
    g_free(inspection->path);
    g_free(inspection->build_id);
    g_free(inspection->version);
    g_free(inspection->way);
    g_free(inspection->bpf_refusal);
    g_free(inspection->ptrace_refusal);
    g_ptr_array_unref(inspection->advice);
    g_free(inspection);
}

static void count_sources(Inspection *inspection, const NamedCode *code) {
    Binary *binary = code->index->binary;
    g_autoptr(GArray) symbols = symbols_read(binary);
    g_autoptr(IpeMap) map = ipe_map_read(binary);
    g_autoptr(GPtrArray) needed = binary_needed(binary);
    FOR_EACH (const char *, library, needed)
        inspection->haskell_libraries += g_str_has_prefix(library, "libHS") ? 1 : 0;
    inspection->symbols = symbols->len;
    inspection->is_stripped = !binary_section(binary, ".symtab").handle;
    inspection->has_debug_file = binary_debug_file(binary);
    inspection->has_dwarf = binary_dwarf(binary);
    inspection->mapped_tables = ipe_map_size(map);
    inspection->mapped_modules = ipe_map_module_count(map);
    inspection->archives = code->archive_count;
    inspection->recovered_symbols = code->recovered_symbols;
    inspection->guessed_spans = code->guessed_spans;
}

// Counts, by package, the probes that got only a guess.
static GHashTable *probe_names(Inspection *inspection, const NamedCode *code) {
    GHashTable *guessed = g_hash_table_new_full(NULL, NULL, text_destroy, NULL);
    Section text = binary_section(code->index->binary, ".text");
    for (uint64_t i = 0; i < PROBES; i++) {
        g_autoptr(Location) location =
            named_code_locate(code, &(CodeFile){0}, text.address + i * text.bytes.size / PROBES);
        const Frame *frame = location_innermost(location);
        if (frame->kind != FRAME_HASKELL)
            continue;
        inspection->probes++;
        inspection->by_quality[frame->quality]++;
        inspection->with_source += frame->source != NULL;
        if (frame->quality == NAME_GUESSED)
            g_hash_table_insert(
                guessed, (void *)text_ref(frame->package),
                as_key(GPOINTER_TO_SIZE(g_hash_table_lookup(guessed, frame->package)) + 1));
    }
    return guessed;
}

static int compare_most_first(const void *a, const void *b, void *counts) {
    return COMPARE(GPOINTER_TO_SIZE(g_hash_table_lookup(counts, b)),
                   GPOINTER_TO_SIZE(g_hash_table_lookup(counts, a)));
}

static bool comes_with_ghc(const char *package) {
    static const char *const packages[] = {
        "array",      "base",     "binary",           "bytestring", "Cabal",
        "containers", "deepseq",  "directory",        "exceptions", "filepath",
        "haskeline",  "mtl",      "os-string",        "parsec",     "pretty",
        "process",    "stm",      "template-haskell", "terminfo",   "text",
        "time",       "unix",     "transformers",     "ghc",        "ghc-bignum",
        "ghc-boot",   "ghc-prim", "ghc-internal",     NULL};
    return g_strv_contains(packages, package);
}

static void advise_libraries(Inspection *inspection, GHashTable *guessed) {
    g_autoptr(GList) packages =
        g_list_sort_with_data(g_hash_table_get_keys(guessed), compare_most_first, guessed);
    g_autoptr(GString) names = g_string_new(NULL);
    size_t count = 0;
    for (const GList *at = packages; at && count < PACKAGES_NAMED_IN_ADVICE; at = at->next) {
        if (!at->data || strcmp(at->data, "main") == 0 || comes_with_ghc(at->data))
            continue;
        g_autofree char *lower = g_ascii_strdown(at->data, -1);
        g_string_append_printf(names, " libghc-%s-dev", lower);
        count++;
    }
    if (inspection->archives == 0)
        g_string_prepend(names, " ghc");
    if (names->len > 0)
        g_ptr_array_add(
            inspection->advice,
            g_strdup_printf(
                "With no rebuild: provide the static libraries that it was "
                "linked from. For a Debian program, as far as they are packaged: apt install%s",
                names->str));
    g_ptr_array_add(inspection->advice,
                    g_strdup("With no rebuild: give its unstripped twin, its debug file or its "
                             "build directory with --symbols PATH."));
}

static void advise(Inspection *inspection, GHashTable *guessed) {
    const uint64_t *counts = inspection->by_quality;
    RtsLayout layout = rts_layout(inspection->version, inspection->way);
    bool has_map = inspection->mapped_tables > 0;
    if (inspection->is_stripped && !inspection->has_debug_file &&
        percent_of(counts[NAME_GUESSED] + counts[NAME_UNKNOWN], inspection->probes) > 1)
        advise_libraries(inspection, guessed);
    if (!has_map && layout.has_info_table_map)
        g_ptr_array_add(
            inspection->advice,
            g_strdup_printf(
                "To name local code, even when stripped: build with -finfo-table-map%s, "
                "in cabal.project under 'package *' as ghc-options.",
                layout.has_original_thunk_info ? " -forig-thunk-info" : ""));
    if (percent_of(inspection->with_source, inspection->probes) < GOOD_PERCENT &&
        (!inspection->has_dwarf || inspection->with_source == 0))
        g_ptr_array_add(
            inspection->advice,
            g_strdup_printf("For %sthe source line of each instruction: build with -g "
                            "(cabal: --enable-debug-info --disable-executable-stripping).",
                            layout.has_info_table_map ? "" : "local names and "));
}

static char *try_bpf(void) {
    g_autoptr(GError) error = NULL;
    SamplerOptions options = {{TARGET_PROCESSES},
                              DEFAULT_MAX_STACK,
                              .trigger_count = 1,
                              .triggers = {{TRIGGER_TIMER, "cpu", DEFAULT_FREQUENCY,
                                            sampling_period(DEFAULT_FREQUENCY)}}};
    Backend *backend = bpf_sampler_create(&options, &error);
    if (backend)
        backend->destroy(backend);
    return error ? g_strdup(error->message) : NULL;
}

static Inspection *inspect(const MappedFile *file, const SymbolSources *sources, GError **error) {
    Binary *binary = binary_open(file->fd);
    g_autoptr(NamedCode) code = binary ? named_code_create(binary) : NULL;
    if (!code || (!code->version && !code->index->runtime)) {
        fail(error, "%s is not %s; if it is a wrapper, inspect the program that it starts",
             file->path, code ? "built by GHC" : "an x86-64 ELF file");
        return NULL;
    }
    g_autoptr(GHashTable) ids = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_add(ids, (char *)binary_id(binary));
    if (!symbol_sources_check(sources, error) || !symbol_sources_check_ids(sources, ids, error))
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
    count_sources(inspection, code);
    g_autoptr(GHashTable) guessed = probe_names(inspection, code);
    advise(inspection, guessed);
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
    return inspection;
}
