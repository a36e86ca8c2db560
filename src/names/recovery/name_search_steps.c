#include "names/recovery/name_search_steps.h"

#include "base/clock.h"
#include "base/files.h"
#include "names/modules/module_guesses.h"
#include "names/recovery/archive_match.h"
#include "names/recovery/archive_search.h"
#include "names/recovery/archives.h"
#include "process/sandbox.h"
#include "rts/files/runtime_names.h"

// GHC's version, the way, the binary's owner, --symbols, whether to look only there, and the names
// known so far. Without any of those, the request is for the first step.
#define REQUEST_TYPE "(msmsu^aayb@ay)"
#define BORROWED_REQUEST_TYPE "(m&sm&su^a&ayb@ay)"
// How many archives there are, and the encoded names or nothing.
#define ANSWER_TYPE "(tay)"

// Several times what the largest programs take.
#define CPU_TIME (10 * SECOND)
#define BINARY_BYTES_PER_FURTHER_SECOND (4 * MIB)
#define MEMORY_BYTES (1024 * MIB)
#define MEMORY_PER_BINARY_BYTE 8

enum { BINARY_DESCRIPTOR, ROOT_DESCRIPTOR };

static GVariant *variant_of(GBytes *bytes) {
    return bytes ? g_variant_new_from_bytes(G_VARIANT_TYPE_BYTESTRING, bytes, true)
                 : g_variant_new_array(G_VARIANT_TYPE_BYTE, NULL, 0);
}

static RecoveredNames *names_in(GVariant *encoded) {
    g_autoptr(GBytes) bytes = g_variant_get_data_as_bytes(encoded);
    return recovered_names_decode(bytes);
}

static Binary *open_in_sandbox(int fd) {
    struct stat status = {0};
    fstat(fd, &status);
    sandbox_close(MEMORY_BYTES + MEMORY_PER_BINARY_BYTE * (uint64_t)status.st_size);
    return binary_open(fd);
}

static GBytes *recover_alone(const Binary *binary, const ArchiveQuery *query) {
    g_autoptr(NameList) list = name_list_create();
    RtsLayout layout = rts_layout(query->version, query->way);
    if (!g_str_has_prefix(or_empty(binary_soname(binary)), "libHSrts"))
        module_guesses_make(binary, &layout, list);
    g_autoptr(GArray) functions = functions_read(binary);
    RuntimeCode *runtime = runtime_code_find(binary, functions);
    g_autoptr(GArray) symbols = runtime ? runtime_names_find(binary, functions, runtime) : NULL;
    runtime_code_destroy(runtime);
    if (symbols)
        name_list_fill_gaps(list, symbols);
    return name_list_encode(list, 0);
}

static GBytes *match(const Binary *binary, const Archives *archives, const RecoveredNames *known) {
    g_autoptr(GArray) objects = archives_choose(archives, binary);
    g_autoptr(NameList) list = name_list_create();
    archive_match(binary, objects, list);
    name_list_fill_gaps(list, known->symbols);
    for (guint i = 0; i < known->guesses->len; i++) {
        const ModuleSpan *guess = &g_array_index(known->guesses, ModuleSpan, i);
        name_list_add_module(list, guess->code, guess->unit, guess->module, true);
    }
    return name_list_encode(list, archives->identity);
}

// The guesses tell which units the binary has, and so which archives to look for.
static GBytes *recover_from_archives(int fd, ArchiveQuery query, const RecoveredNames *known,
                                     uint64_t *count) {
    g_autoptr(GHashTable) units = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; query.way && i < known->guesses->len; i++)
        g_hash_table_add(units, (char *)g_array_index(known->guesses, ModuleSpan, i).unit);
    query.units = units;
    g_autoptr(GArray) files = archive_search(&query);
    g_auto(Archives) archives = archives_open(files, query.version, query.owner);
    *count = archives.candidates->len;
    if (*count == 0 || archives.identity == known->sources)
        return NULL;
    g_autoptr(Binary) binary = open_in_sandbox(fd);
    return binary ? match(binary, &archives, known) : NULL;
}

static GVariant *answer(GVariant *request, const int descriptors[SANDBOX_DESCRIPTORS]) {
    ArchiveQuery query = {.root = descriptors[ROOT_DESCRIPTOR]};
    g_autofree const char **given = NULL;
    gboolean only_given = true;
    g_autoptr(GVariant) encoded = NULL;
    g_variant_get(request, BORROWED_REQUEST_TYPE, &query.version, &query.way, &query.owner, &given,
                  &only_given, &encoded);
    query.given = given;
    query.only_given = only_given;

    g_autoptr(RecoveredNames) known = names_in(encoded);
    int fd = descriptors[BINARY_DESCRIPTOR];
    uint64_t count = 0;
    g_autoptr(Binary) binary = known ? NULL : open_in_sandbox(fd);
    g_autoptr(GBytes) names = known    ? recover_from_archives(fd, query, known, &count)
                              : binary ? recover_alone(binary, &query)
                                       : NULL;
    return g_variant_ref_sink(g_variant_new("(t@ay)", count, variant_of(names)));
}

void name_search_serve(char **arguments) {
    sandbox_serve(arguments, answer);
}

static RecoveredNames *ask(const NameQuery *query, const SymbolSources *sources, GBytes *known,
                           const atomic_bool *cancelled, size_t *archive_count, GError **error) {
    g_autoptr(GPtrArray) given = g_ptr_array_new();
    if (sources->paths)
        g_ptr_array_extend(given, sources->paths, NULL, NULL);
    g_ptr_array_add(given, NULL);
    // A version that a hostile file gives need not be text.
    g_autofree char *version = g_utf8_make_valid(or_empty(query->version), -1);
    g_autoptr(GVariant) request = g_variant_ref_sink(
        g_variant_new(REQUEST_TYPE, version, query->way, query->owner, given->pdata,
                      sources->only_given || !query->way, variant_of(known)));
    SandboxCall call = {request,
                        {binary_descriptor(query->binary), query->root},
                        ANSWER_TYPE,
                        CPU_TIME + binary_contents(query->binary).size /
                                       BINARY_BYTES_PER_FURTHER_SECOND * SECOND,
                        cancelled};
    g_autoptr(GVariant) result =
        sandbox_is_available() ? sandbox_call(&call, error) : answer(request, call.descriptors);
    if (!result)
        return NULL;
    g_autoptr(GVariant) encoded = NULL;
    g_variant_get(result, "(t@ay)", archive_count, &encoded);
    return names_in(encoded);
}

RecoveredNames *names_recover_alone(const NameQuery *query, const atomic_bool *cancelled,
                                    GError **error) {
    return ask(query, &(SymbolSources){0}, NULL, cancelled, &(size_t){0}, error);
}

RecoveredNames *names_recover_from_archives(const NameQuery *query, const SymbolSources *sources,
                                            const RecoveredNames *known,
                                            const atomic_bool *cancelled, size_t *archive_count,
                                            GError **error) {
    return ask(query, sources, known->encoded, cancelled, archive_count, error);
}
