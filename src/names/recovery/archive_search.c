#include "names/recovery/archive_search.h"

#include "base/files.h"
#include "base/invoker.h"
#include "base/text.h"

#include <fcntl.h>
#include <sys/stat.h>

#define MAX_DEPTH 12
#define MAX_VISITED_ENTRIES 400000

// In all of these, %s is the compiler's version.
static const char *const system_places[] = {"/usr/lib/ghc*",       "/usr/lib64/ghc*",
                                            "/usr/local/lib/ghc*", "/usr/lib/haskell-packages",
                                            "/opt/ghc*",           "/nix/store/*-ghc-%s"};
static const char *const home_places[] = {".ghcup/ghc/%s*",
                                          ".cabal/store/ghc-%s*",
                                          ".local/state/cabal/store/ghc-%s*",
                                          ".stack/programs/*/ghc*-%s",
                                          ".stack/snapshots/*/*/%s",
                                          ".local/share/ghcup/ghc/%s*"};

static const struct {
    const char *variable;
    const char *place;
} moved_places[] = {{"GHCUP_INSTALL_BASE_PREFIX", ".ghcup/ghc/%s*"},
                    {"CABAL_DIR", "store/ghc-%s*"},
                    {"STACK_ROOT", "programs/*/ghc*-%s"},
                    {"STACK_ROOT", "snapshots/*/*/%s"}};

typedef struct {
    bool (*accepts)(const void *context, const char *name);
    const void *context;
    GArray *files;
    size_t visited;
    bool is_targets; // of the place that is being searched
} TreeSearch;

static void found_file_clear(void *file) {
    g_free(((FoundFile *)file)->path);
}

GArray *found_files_create(void) {
    GArray *files = g_array_new(false, false, sizeof(FoundFile));
    g_array_set_clear_func(files, found_file_clear);
    return files;
}

// Libraries never lie among a package's modules, whose directories are most of the tree.
static bool may_hold_libraries(const char *name) {
    bool is_module_directory = g_ascii_isupper(name[0]) && !strchr(name, '-');
    bool is_other_file = g_str_has_suffix(name, "hi") || g_str_has_suffix(name, ".so") ||
                         g_str_has_suffix(name, ".conf");
    return !is_module_directory && !is_other_file && strcmp(name, "share") != 0 &&
           strcmp(name, "include") != 0;
}

static void search_tree(TreeSearch *search, int root, const char *path, int depth,
                        bool only_libraries) {
    g_autoptr(GPtrArray) names = list_directory(root, path);
    FOR_EACH (const char *, name, names) {
        if (search->visited++ > MAX_VISITED_ENTRIES ||
            (only_libraries && !may_hold_libraries(name)))
            continue;
        g_autofree char *child = g_build_filename(path, name, NULL);
        auto_fd handle = open_in_root(root, child, O_PATH | O_NOFOLLOW);
        struct stat status;
        if (handle < 0 || fstat(handle, &status) != 0)
            continue;
        if (S_ISDIR(status.st_mode) && depth < MAX_DEPTH)
            search_tree(search, root, child, depth + 1, only_libraries);
        else if (!S_ISDIR(status.st_mode) && search->accepts(search->context, name))
            g_array_append_vals(search->files,
                                (&(FoundFile){root, g_steal_pointer(&child), search->is_targets}),
                                1);
    }
}

void files_under(int root, const char *path, bool (*accepts)(const void *context, const char *name),
                 const void *context, GArray *files) {
    TreeSearch search = {accepts, context, files};
    auto_fd file = open_regular_file(root, path);
    if (file >= 0)
        g_array_append_vals(files, &(FoundFile){root, g_strdup(path)}, 1);
    else
        search_tree(&search, root, path, 0, false);
}

// `pattern` is a path whose components may hold wildcards.
static void search_matching(TreeSearch *search, int root, const char *directory,
                            const char *pattern) {
    if (!*pattern) {
        search_tree(search, root, directory, 0, true);
        return;
    }
    pattern += strspn(pattern, "/");
    g_autofree char *component = g_strndup(pattern, strcspn(pattern, "/"));
    g_autoptr(GPtrArray) names = list_directory(root, directory);
    FOR_EACH (const char *, name, names) {
        g_autofree char *child = g_pattern_match_simple(component, name)
                                     ? g_build_filename(directory, name, NULL)
                                     : NULL;
        if (child)
            search_matching(search, root, child, pattern + strlen(component));
    }
}

// The binary knows GHC's own packages by name alone, and the others by their whole unit id.
static bool is_wanted_library(const void *context, const char *name) {
    const ArchiveQuery *query = context;
    if (!g_str_has_prefix(name, "libHS") || !g_str_has_suffix(name, ".a"))
        return false;
    g_autofree char *unit = g_strndup(name + strlen("libHS"), strlen(name) - strlen("libHS.a"));
    const char *way =
        query->way && strcmp(query->way, "rts_v") != 0 ? query->way + strlen("rts") : "";
    if (g_str_has_prefix(unit, "rts") && strchr("-_", unit[3]))
        return strcmp(strchrnul(unit, '_'), way) == 0;
    if (g_str_has_suffix(unit, "_p") != g_str_has_suffix(way, "_p"))
        return false;
    *strchrnul(unit, '_') = '\0';
    for (char *dash = unit + strlen(unit); dash; dash = strrchr(unit, '-')) {
        *dash = '\0';
        if (g_hash_table_contains(query->units, unit))
            return true;
    }
    return false;
}

static bool is_wanted_in_given_directory(const void *query, const char *name) {
    return is_wanted_library(query, name) || g_str_has_suffix(name, ".o");
}

static void search_place(TreeSearch *search, int root, const char *directory, const char *place) {
    const ArchiveQuery *query = search->context;
    g_autoptr(GString) pattern = g_string_new(place);
    g_string_replace(pattern, "%s", query->version ? query->version : "*", 1);
    search_matching(search, root, directory, pattern->str);
}

// Wherever our own environment says that the tools are.
static void search_configured_places(TreeSearch *search) {
    for (size_t i = 0; i < G_N_ELEMENTS(moved_places); i++) {
        if (g_getenv(moved_places[i].variable))
            search_place(search, OWN_ROOT, g_getenv(moved_places[i].variable),
                         moved_places[i].place);
    }
    g_autofree char *link = g_find_program_in_path("ghc");
    g_autofree char *compiler = link ? realpath(link, NULL) : NULL;
    g_autofree char *prefix = compiler ? g_canonicalize_filename("../..", compiler) : NULL;
    if (prefix)
        search_place(search, OWN_ROOT, prefix, "lib/ghc-%s*");
}

static char *home_of(uid_t user) {
    char *home = NULL;
    g_free(invoker_name((Invoker){user}, &home));
    return home;
}

// Each home once: `searched` is the set of those that have been.
static void search_home(TreeSearch *search, int root, const char *home, GHashTable *searched) {
    if (!home || !g_hash_table_add(searched, g_strdup_printf("%d %s", root, home)))
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(home_places); i++)
        search_place(search, root, home, home_places[i]);
}

static void search_usual_places(TreeSearch *search, int root, GHashTable *searched) {
    for (size_t i = 0; i < G_N_ELEMENTS(system_places); i++)
        search_place(search, root, "/", system_places[i]);
    search_home(search, root, g_get_home_dir(), searched);
    Invoker invoker;
    g_autofree char *home = invoker_find(&invoker) ? home_of(invoker.uid) : NULL;
    search_home(search, root, home, searched);
}

// Whoever owns the binary controls these places, so they are read with that user's rights alone.
static void search_targets_places(TreeSearch *search, int root, GHashTable *searched) {
    const ArchiveQuery *query = search->context;
    g_autofree char *home = home_of(query->owner);
    uid_t self = files_act_as(query->owner);
    search->is_targets = true;
    if (root != OWN_ROOT)
        search_usual_places(search, root, searched);
    search_home(search, root, home, searched);
    search->is_targets = false;
    files_act_as(self);
}

GArray *archive_search(const ArchiveQuery *query) {
    TreeSearch search = {is_wanted_library, query, found_files_create()};
    for (const char *const *path = query->given; *path; path++)
        files_under(OWN_ROOT, *path, is_wanted_in_given_directory, query, search.files);
    if (query->only_given)
        return search.files;
    g_autoptr(GHashTable) searched = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (query->root != OWN_ROOT)
        search_targets_places(&search, query->root, searched);
    search_usual_places(&search, OWN_ROOT, searched);
    search_targets_places(&search, OWN_ROOT, searched);
    search_configured_places(&search);
    return search.files;
}
