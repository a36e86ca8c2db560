#include "profile/pattern.h"

// Verdicts are remembered up to this many, so that a live view stays bounded.
#define MAX_VERDICTS 100000

struct FramePattern {
    GRegex *part;
    GRegex *whole;
    char *text;       // as it was typed: a name that is pasted from a table may not match itself
    GPtrArray *names; // in place of the three above
    GHashTable *verdicts; // by the frame's name
};

GRegex *regex_for(const char *flag, const char *source, GError **error) {
    g_autoptr(GError) problem = NULL;
    GRegex *regex = g_utf8_validate(source, -1, NULL) ? g_regex_new(source, 0, 0, &problem) : NULL;
    if (problem)
        fail_as(error, ERROR_USAGE, "%s: %s; write \\ before any of ()[]+*?.$^|", flag,
                problem->message);
    else if (!regex)
        fail_as(error, ERROR_USAGE, "%s is not valid UTF-8; retype it", flag);
    return regex;
}

static FramePattern *pattern_create(void) {
    FramePattern *pattern = g_new0(FramePattern, 1);
    pattern->verdicts = g_hash_table_new_full(NULL, NULL, text_destroy, NULL);
    return pattern;
}

FramePattern *frame_pattern_of_regex(const char *flag, const char *source, GError **error) {
    GRegex *part = regex_for(flag, source, error);
    if (!part)
        return NULL;
    FramePattern *pattern = pattern_create();
    g_autofree char *anchored = g_strdup_printf("^(?:%s)$", source);
    pattern->part = part;
    pattern->text = g_strdup(source);
    pattern->whole = g_regex_new(anchored, 0, 0, NULL); // NULL if `source` ends inside \Q
    return pattern;
}

FramePattern *frame_pattern_of_packages(GPtrArray *names) {
    FramePattern *pattern = pattern_create();
    pattern->names = g_ptr_array_ref(names);
    return pattern;
}

void frame_pattern_destroy(FramePattern *pattern) {
    if (!pattern)
        return;
    g_clear_pointer(&pattern->part, g_regex_unref);
    g_clear_pointer(&pattern->whole, g_regex_unref);
    g_clear_pointer(&pattern->names, g_ptr_array_unref);
    g_hash_table_unref(pattern->verdicts);
    g_free(pattern->text);
    g_free(pattern);
}

// A name that is a guess begins with a tilde, which the user need not type.
static const char *without_tilde(const char *name) {
    return or_empty(name) + (*or_empty(name) == '~');
}

bool frame_is_in(const Frame *frame, const char *name) {
    if (g_str_has_suffix(name, ".*")) {
        const char *module = without_tilde(frame->module);
        size_t length = strlen(name) - strlen(".*");
        return strncmp(module, name, length) == 0 && (module[length] == '.' || !module[length]);
    }
    return strcmp(without_tilde(frame->package), without_tilde(name)) == 0 ||
           strcmp(without_tilde(frame->module), without_tilde(name)) == 0;
}

static bool matches_whole(const FramePattern *pattern, Text name) {
    return name && pattern->whole && g_regex_match(pattern->whole, without_tilde(name), 0, NULL);
}

static bool judge(const FramePattern *pattern, const Frame *frame) {
    if (!pattern->names)
        return strcmp(pattern->text, frame->name) == 0 ||
               g_regex_match(pattern->part, frame->name, 0, NULL) ||
               matches_whole(pattern, frame->module) || matches_whole(pattern, frame->package);
    FOR_EACH (const char *, name, pattern->names) {
        if (frame_is_in(frame, name))
            return true;
    }
    return false;
}

bool frame_pattern_matches(FramePattern *pattern, const Frame *frame) {
    void *verdict;
    if (!g_hash_table_lookup_extended(pattern->verdicts, frame->name, NULL, &verdict)) {
        if (g_hash_table_size(pattern->verdicts) > MAX_VERDICTS)
            g_hash_table_remove_all(pattern->verdicts);
        verdict = GINT_TO_POINTER(judge(pattern, frame));
        g_hash_table_insert(pattern->verdicts, (void *)text_ref(frame->name), verdict);
    }
    return verdict;
}
