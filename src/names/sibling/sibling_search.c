#include "names/sibling/sibling_search.h"

#include "base/files.h"
#include "base/log.h"
#include "code/image.h"
#include "names/recovery/archive_search.h"
#include "profile/amounts.h"

SiblingVerdicts *sibling_verdicts_create(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

void sibling_verdicts_add(SiblingVerdicts *verdicts, const char *path, char *verdict) {
    if (*verdict && g_hash_table_contains(verdicts, path))
        g_free(verdict);
    else
        g_hash_table_insert(verdicts, g_strdup(path), verdict);
}

bool sibling_verdicts_tell(SiblingVerdicts *verdicts) {
    g_autoptr(GList) all = g_hash_table_get_values(verdicts);
    bool has_accepted = g_list_find_custom(all, "", (GCompareFunc)strcmp);
    for (const GList *at = all; at && !has_accepted; at = at->next)
        log_notice("not used: %s", (const char *)at->data);
    return all;
}

bool sibling_verdicts_check(SiblingVerdicts *verdicts, const SymbolSources *sources,
                            GHashTable *build_ids, GError **error) {
    for (guint i = 0; sources->paths && !sources->may_not_apply && i < sources->paths->len; i++) {
        const char *path = sources->paths->pdata[i];
        g_autoptr(Binary) binary = symbol_source_open(path);
        const char *verdict = g_hash_table_lookup(verdicts, path);
        if (!binary || g_hash_table_contains(build_ids, binary_id(binary)) ||
            (verdict && !*verdict))
            continue;
        if (g_hash_table_size(build_ids) == 0)
            return fail(error,
                        "this recording has no code addresses for %s to name, as a census of the "
                        "heap has none; "
                        "give --symbols to the command that records it",
                        path);
        return verdict
                   ? fail(error, "%s", verdict)
                   : fail(error,
                          "%s has build id %s, which none of the sampled files has; give the file "
                          "from the same build, or the same source built again by the same GHC",
                          path, binary_id(binary));
    }
    return true;
}

static CodeIndex *sibling_open(const char *path) {
    Binary *binary = symbol_source_open(path);
    return binary ? code_index_create(binary) : NULL;
}

static bool is_called(const void *wanted, const char *name) {
    return strcmp(name, wanted) == 0;
}

GPtrArray *sibling_candidates(const SymbolSources *sources, const char *name,
                              const char *build_id) {
    g_autoptr(GArray) files = found_files_create();
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; sources->paths && i < sources->paths->len; i++) {
        const char *path = sources->paths->pdata[i];
        if (g_file_test(path, G_FILE_TEST_IS_DIR))
            files_under(OWN_ROOT, path, is_called, name, files);
        else
            g_ptr_array_add(paths, g_strdup(path));
    }
    for (guint i = 0; i < files->len; i++)
        g_ptr_array_add(paths, g_strdup(g_array_index(files, FoundFile, i).path));
    for (guint i = paths->len; i-- > 0;) {
        g_autoptr(CodeIndex) code = sibling_open(paths->pdata[i]);
        g_autofree char *version = code ? code_index_ghc_version(code) : NULL;
        if (!version || binary_section(code->binary, ".text").bytes.size == 0 ||
            strcmp(binary_id(code->binary), build_id) == 0)
            g_ptr_array_remove_index(paths, i);
    }
    return paths;
}

// A shared library's name has its unit id, which changes with the flags, after "libHSname-".
static bool is_same_kind(const Binary *a, const Binary *b) {
    const char *first = or_empty(binary_soname(a));
    const char *second = or_empty(binary_soname(b));
    return strncmp(first, second, strcspn(first, "0123456789") + 1) == 0;
}

// Returns the verdict.
static char *try_candidate(const CodeIndex *original, const char *name, CodeIndex *rebuilt,
                           const char *path, Sibling **out) {
    g_autofree char *version = code_index_ghc_version(original);
    g_autofree char *other_version = code_index_ghc_version(rebuilt);
    if (g_strcmp0(version, other_version) != 0) {
        char *refusal =
            g_strdup_printf("%s was built by GHC %s, and %s by %s; build it with the same compiler",
                            path, or_empty(other_version), name, or_empty(version));
        code_index_destroy(rebuilt);
        return refusal;
    }
    g_autoptr(Sibling) sibling = sibling_create(original, rebuilt, path);
    SiblingScore score = sibling_score(sibling);
    if (!sibling_is_same_revision(sibling))
        return g_strdup_printf(
            "%s is another revision of %s, or another program (functions changed or missing: %s, "
            "new: %s); build the same source with the same options and libraries",
            path, name, spell_count(score.different).text, spell_count(score.additional).text);
    *out = g_steal_pointer(&sibling);
    return g_strdup("");
}

Sibling *sibling_find(const SymbolSources *sources, const CodeIndex *original, const char *name,
                      SiblingVerdicts *verdicts) {
    g_autofree char *version = code_index_ghc_version(original);
    if (!version || !sources->paths)
        return NULL;
    g_autoptr(GPtrArray) paths = sibling_candidates(sources, name, binary_id(original->binary));
    Sibling *found = NULL;
    FOR_EACH (const char *, path, paths) {
        g_autoptr(CodeIndex) rebuilt = sibling_open(path);
        if (!rebuilt || !is_same_kind(original->binary, rebuilt->binary))
            continue;
        Sibling *sibling = NULL;
        sibling_verdicts_add(
            verdicts, path,
            try_candidate(original, name, g_steal_pointer(&rebuilt), path, &sibling));
        if (found)
            sibling_destroy(sibling);
        else
            found = sibling;
    }
    return found;
}

bool symbol_sources_check_images(const SymbolSources *sources, const GPtrArray *images,
                                 GError **error) {
    g_autoptr(GHashTable) ids = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) verdicts = sibling_verdicts_create();
    g_autoptr(GPtrArray) distinct = g_ptr_array_new();
    FOR_EACH (Image *, image, images) {
        if (image->index && g_hash_table_add(ids, (char *)binary_id(image->index->binary)))
            g_ptr_array_add(distinct, image);
    }
    // Pairing reads all the code of both builds, so it is done only while a file is unexplained.
    FOR_EACH (const Image *, image, distinct) {
        if (sibling_verdicts_check(verdicts, sources, ids, NULL))
            return true;
        g_autofree char *name = g_path_get_basename(image->file->path);
        sibling_destroy(sibling_find(sources, image->index, name, verdicts));
    }
    return sibling_verdicts_check(verdicts, sources, ids, error);
}
