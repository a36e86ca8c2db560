#include "units.h"

#include "profile/amounts.h"
#include "profile/totals.h"

// Each letter is a function. A dot is a return frame of the runtime's.
static void fold_letters(const char *letters, Location **locations, ShownStack *out) {
    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    for (; *letters; letters++) {
        Location **location = &locations[(unsigned char)*letters];
        if (!*location)
            *location = location_create_pseudo(0, (char[]){*letters, '\0'});
        (*location)->role = *letters == '.' ? ROLE_RETURN : ROLE_CODE;
        g_ptr_array_add(stack, *location);
    }
    out->depth = 0;
    fold_sample(&(Sample){.stack = (const Location *const *)stack->pdata, .depth = stack->len},
                &(FoldRules){0}, out);
}

static char *folded(const char *letters, uint64_t *frames_stood_for) {
    Location *locations[UCHAR_MAX + 1] = {0};
    g_auto(ShownStack) shown = {0};
    fold_letters(letters, locations, &shown);
    GString *result = g_string_new(NULL);
    for (size_t i = 0; i < shown.depth; i++) {
        g_string_append(result, shown.frames[i].frame->name);
        if (frames_stood_for)
            *frames_stood_for += shown.frames[i].repeats;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(locations); i++)
        location_destroy(locations[i]);
    return g_string_free(result, false);
}

UNIT_TEST(recursion_is_folded) {
    CHECK_NEW_TEXT(folded("abbbbbc", NULL), "abc");
    CHECK_NEW_TEXT(folded("abcbcbcbd", NULL), "abcbd");
    CHECK_NEW_TEXT(folded("a.b.b.b.", NULL), "ab.");
    CHECK_NEW_TEXT(folded("abccbccbcd", NULL), "abcd");
}

UNIT_TEST(folding_loses_no_function_and_makes_up_no_call) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 300; round++) {
        g_autoptr(GString) letters = g_string_new("r");
        while (letters->len < 200) {
            size_t period = g_rand_int(random) % MIN(6, letters->len);
            for (int i = period ? g_rand_int_range(random, 0, 30) : 0; i > 0; i--)
                g_string_append_c(letters, letters->str[letters->len - period]);
            g_string_append_c(letters, (char)g_rand_int_range(random, 'a', 'f'));
        }
        uint64_t count = 0;
        g_autofree char *result = folded(letters->str, &count);
        CU_ASSERT_EQUAL(count, letters->len);
        CU_ASSERT_EQUAL(result[strlen(result) - 1], letters->str[letters->len - 1]);
        for (const char *at = letters->str; at[1]; at++)
            CU_ASSERT(strchr(result, *at) != NULL);
        for (const char *at = result; at[1]; at++)
            CU_ASSERT(at[0] != at[1] && strstr(letters->str, (char[]){at[0], at[1], '\0'}));
    }
}

UNIT_TEST(a_total_counts_each_stack_once) {
    Location *locations[UCHAR_MAX + 1] = {0};
    g_auto(ShownStack) shown = {0};
    g_autoptr(CallTree) tree = call_tree_create(MERGE_BY_FUNCTION);
    static const char *const stacks[] = {"abcb", "ab", "acb", "ac"};
    for (size_t i = 0; i < G_N_ELEMENTS(stacks); i++) {
        fold_letters(stacks[i], locations, &shown);
        call_tree_add(tree, shown.frames, shown.depth, UINT64_C(1) << i);
    }
    call_tree_finish(tree, BY_NAME);
    g_autoptr(GArray) rows = totals_by(tree, BY_FUNCTION);
    const TotalsRow *row = totals_find_function(rows, "b", NULL);
    CU_ASSERT(row->self == 7 && row->total == 7);
    g_autoptr(GArray) callers = totals_callers(tree, BY_FUNCTION, row->name);
    CU_ASSERT_EQUAL(totals_find_function(callers, "a", NULL)->total, 3);
    CU_ASSERT_EQUAL(totals_find_function(callers, "c", NULL)->total, 5);
    for (size_t i = 0; i < G_N_ELEMENTS(locations); i++)
        location_destroy(locations[i]);
}

UNIT_TEST(text_stays_text) {
    CHECK_NEW_TEXT(text_printable("a\n\033[2J\xff\xc2\x9b\xe2\x80\xae漢"),
                   "a\\n\\x1b[2J\\xff\\x9b\\u202e漢");
    CHECK_NEW_TEXT(text_fitted("漢字漢字漢字漢字", 9), "漢..漢字");
    g_auto(Text) repaired = text_from_bytes("a\0\xff", 3);
    CHECK_TEXT(repaired, "a\xef\xbf\xbd\xef\xbf\xbd");
}

UNIT_TEST(amounts_round_into_the_next_unit) {
    CHECK_TEXT(spell_time(999600).text, "1.00 ms");
    CHECK_TEXT(spell_bytes(12345678).text, "12.3 MB");
    CHECK_TEXT(spell_count(1234567).text, "1,234,567");
}

UNIT_TEST(a_folded_prefix_gives_what_folding_it_again_would) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    Location *locations[4];
    for (size_t i = 0; i < G_N_ELEMENTS(locations); i++)
        locations[i] = location_create_pseudo(0, (char[]){(char)('a' + i), '\0'});
    locations[0]->role = ROLE_UPDATE;
    const Location *stack[40];
    g_auto(ShownStack) whole = {0};
    g_auto(ShownStack) reused = {0};
    FoldedPrefix known = {0};
    Sample sample = {.stack = stack, .depth = G_N_ELEMENTS(stack)};
    for (uint64_t round = 0; round < 1000; round++) {
        if (round % 4 == 0)
            sample.prefix = (StackPrefix){round + 1, 1 + g_rand_int(random) % 38};
        for (size_t i = round % 4 ? sample.prefix.depth : 0; i < sample.depth; i++)
            stack[i] = locations[g_rand_int(random) % G_N_ELEMENTS(locations)];
        whole.depth = 0;
        fold_sample(&sample, &(FoldRules){0}, &whole);
        fold_sample_reusing(&sample, &known, &reused);
        CU_ASSERT(reused.depth == whole.depth &&
                  memcmp(reused.frames, whole.frames, whole.depth * sizeof(ShownFrame)) == 0);
    }
    shown_stack_clear(&known.shown);
    for (size_t i = 0; i < G_N_ELEMENTS(locations); i++)
        location_destroy(locations[i]);
}
