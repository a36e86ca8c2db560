#include "analysis/query/selection_check.h"

#include "base/log.h"

typedef bool Search(const Source *source, const char *word);

static bool has_frame(const Source *source, FramePattern *pattern) {
    FOR_EACH_VALUE (const Location *, location, source->recording->locations) {
        for (uint32_t i = 0; i < location->frame_count; i++) {
            if (frame_pattern_matches(pattern, &location->frames[i]))
                return true;
        }
    }
    return false;
}

static bool has_match(const Source *source, const char *regex) {
    g_autoptr(FramePattern) pattern = frame_pattern_of_regex("", regex, NULL);
    return has_frame(source, pattern);
}

static bool has_package(const Source *source, const char *name) {
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_ptr_array_add(names, (void *)name);
    g_autoptr(FramePattern) pattern = frame_pattern_of_packages(names);
    return has_frame(source, pattern);
}

static bool has_process(const Source *source, const char *word) {
    FOR_EACH_VALUE (void *, process, source->recording->processes) {
        if (word_names_process(word, process))
            return true;
    }
    return word_names_process(word, &source->recording->main_process);
}

// The C code in an executable has the file's name for its package, but its Haskell code has not.
static bool is_more_than_a_file(const Source *source, const char *name) {
    FOR_EACH_VALUE (const Location *, location, source->recording->locations) {
        if (location->frames[0].kind == FRAME_HASKELL && frame_is_in(location->frames, name))
            return true;
    }
    return !has_process(source, name) || !has_package(source, name);
}

typedef struct {
    const char *word;
    bool is_found;
} ThreadSearch;

static void look_at_thread(void *context, const Sample *sample) {
    ThreadSearch *search = context;
    search->is_found = search->is_found || word_names_thread(search->word, sample);
}

static bool has_thread(const Source *source, const char *word) {
    ThreadSearch search = {word};
    if (source->recording->decoder)
        recording_replay(source->recording, source->event, &(Sink){&search, look_at_thread});
    return search.is_found;
}

typedef struct {
    const char *flag;
    Search *search;
    const char *complaint;
} Tried;

static void check_word(const Source *sources, size_t count, Tried check, const char *word) {
    for (size_t i = 0; word && i < count; i++) {
        if (check.search(&sources[i], word))
            return;
    }
    if (word)
        log_notice("%s '%s' %s", check.flag, word, check.complaint);
}

static void check_words(const Source *sources, size_t count, Tried check, const GPtrArray *words) {
    for (guint i = 0; words && i < words->len; i++)
        check_word(sources, count, check, words->pdata[i]);
}

void selection_check(const Source *sources, size_t count) {
    static const char no_frame[] = "matches no function, module or package; 'ghc-spy report --by "
                                   "function' lists the functions, and likewise for the others";
    const Selection *selection = selector_selection(sources[0].selector);
    check_word(sources, count, (Tried){"--focus", has_match, no_frame}, selection->focus);
    check_word(sources, count, (Tried){"--hide", has_match, no_frame}, selection->hide);
    check_words(
        sources, count,
        (Tried){"--only", has_package,
                "matches no package or module; 'ghc-spy report --by package' lists the packages"},
        selection->only);
    check_words(
        sources, count,
        (Tried){"--only", is_more_than_a_file,
                "matches no Haskell code; the modules of an executable are in the package 'main'"},
        selection->only);
    check_words(sources, count,
                (Tried){"--pid", has_process,
                        "matches no process; 'ghc-spy report --by process' lists them"},
                selection->processes);
    check_words(
        sources, count,
        (Tried){"--thread", has_thread,
                "matches no thread that was sampled; 'ghc-spy report --by thread' lists them, "
                "and before GHC 9.6 their labels need --eventlog"},
        selection->threads);
}
