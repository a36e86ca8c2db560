// Capture and unwinding, on moments saved from real programs. See tests/replays/save.
#include "../fixtures/replay.h"
#include "units.h"

#include "base/files.h"

#include <zstd.h>

#define REPLAYS "tests/replays"

static char *contents_of(const char *name, const char *suffix, gsize *size) {
    g_autofree char *path = g_strconcat(name, suffix, NULL);
    char *contents = NULL;
    CU_ASSERT_FATAL(g_file_get_contents(path, &contents, size, NULL));
    return contents;
}

// `expected` is a case's name on a line of its own, and then its stack.
static void check_case(Architecture architecture, Cursor *cursor, const char *expected,
                       const char *known_answer) {
    size_t name_length = strcspn(expected, "\n");
    const char *stack = expected + name_length + 1;
    CU_ASSERT(strncmp(expected, known_answer, name_length) == 0);
    CU_ASSERT(g_regex_match_simple(known_answer + name_length + 1, stack, G_REGEX_DOTALL, 0));
    g_autofree char *addresses = replay_without_names(stack);
    CHECK_NEW_TEXT(replay_run(architecture, cursor), addresses);
}

static void check_build(const char *name, char **known_answers) {
    gsize size;
    g_autofree char *packed = contents_of(name, ".zst", &size);
    g_autofree char *stacks = contents_of(name, ".txt", NULL);
    g_autofree uint8_t *cases = g_malloc(MIB);
    size = ZSTD_decompress(cases, MIB, packed, size);
    CU_ASSERT_FATAL(!ZSTD_isError(size));
    Cursor cursor = cursor_over((Bytes){cases, size});
    g_auto(GStrv) expected = g_strsplit(stacks + strlen("== "), "== ", -1);
    CU_ASSERT_EQUAL_FATAL(g_strv_length(expected), g_strv_length(known_answers));
    for (size_t i = 0; expected[i]; i++)
        check_case(strstr(name, "/aarch64") ? ARCHITECTURE_AARCH64 : ARCHITECTURE_X86_64, &cursor,
                   expected[i], known_answers[i]);
    CU_ASSERT_EQUAL(cursor.remaining, 0);
}

// Returns how many builds it has.
static size_t check_folder(const char *folder) {
    g_autofree char *cases = g_build_filename(folder, "cases", NULL);
    g_autofree char *table = contents_of(cases, ".txt", NULL);
    g_auto(GStrv) known_answers = g_strsplit(g_strchomp(table), "\n", -1);
    g_autoptr(GPtrArray) names = list_directory(OWN_ROOT, folder);
    size_t builds = 0;
    FOR_EACH (char *, name, names) {
        if (!g_str_has_suffix(name, ".zst"))
            continue;
        *strrchr(name, '.') = '\0';
        g_autofree char *path = g_build_filename(folder, name, NULL);
        check_build(path, known_answers);
        builds++;
    }
    return builds;
}

UNIT_TEST(real_moments_replay_to_their_exact_stacks) {
    CU_ASSERT(check_folder(REPLAYS) >= 10);
}

UNIT_TEST(real_continuations_replay_to_their_exact_callers) {
    CU_ASSERT(check_folder(REPLAYS "/callers") >= 4);
}

UNIT_TEST(real_collections_replay_to_their_exact_objects) {
    CU_ASSERT(check_folder(REPLAYS "/collector") >= 4);
}
