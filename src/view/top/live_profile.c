// To show the last few seconds without keeping each sample, every sample is added to two windows
// that start five seconds apart. The older is shown, and when it is ten seconds long it starts
// again.
#include "view/top/live_profile.h"

#include "base/clock.h"
#include "profile/census_choice.h"
#include "profile/charge.h"
#include "profile/event_traits.h"

#define HALF_WINDOW (5 * SECOND)
// Past this, the whole-run window starts again, so that a view left open stays bounded.
#define MAX_NODES 1000000

enum { WHOLE_RUN, OLDER, NEWER, WINDOW_COUNT };

struct LiveProfile {
    const ProfileInfo *info;
    Selector *selector;
    ShownStack charged;
    GHashTable *censuses; // the one that is shown, by event
    LiveWindow windows[WINDOW_COUNT];
    uint64_t frozen_since; // or 0
    bool names_have_changed;
};

static void window_clear(LiveWindow *window) {
    for (size_t i = 0; i < MAX_EVENTS; i++)
        g_clear_pointer(&window->summaries[i], summary_destroy);
    g_clear_pointer(&window->figures, g_array_unref);
}

static uint64_t now_of(const LiveProfile *profile) {
    return profile->frozen_since ? profile->frozen_since : clock_now();
}

static bool is_census(const LiveProfile *profile, uint32_t event) {
    return event_traits(&profile->info->events[event])->is_snapshot;
}

// A census holds until the next one, however long that takes.
static void restart(LiveProfile *profile, size_t which) {
    LiveWindow *window = &profile->windows[which];
    LiveWindow fresh = {.figures = g_array_new(false, false, sizeof(RuntimeFigures)),
                        now_of(profile)};
    for (uint32_t i = 0; i < profile->info->event_count; i++)
        fresh.summaries[i] = is_census(profile, i) && window->summaries[i]
                                 ? g_steal_pointer(&window->summaries[i])
                                 : summary_create();
    window_clear(window);
    *window = fresh;
}

void live_profile_reset(LiveProfile *profile) {
    for (size_t i = 0; i < WINDOW_COUNT; i++)
        restart(profile, i);
    profile->names_have_changed = false;
}

LiveProfile *live_profile_create(const ProfileInfo *info) {
    LiveProfile *profile = g_new0(LiveProfile, 1);
    profile->info = info;
    profile->censuses = g_hash_table_new(NULL, NULL);
    profile->selector = selector_create(&(Selection){0}, NULL, false, NULL);
    live_profile_reset(profile);
    return profile;
}

void live_profile_destroy(LiveProfile *profile) {
    for (size_t i = 0; i < WINDOW_COUNT; i++)
        window_clear(&profile->windows[i]);
    selector_destroy(profile->selector);
    g_hash_table_unref(profile->censuses);
    shown_stack_clear(&profile->charged);
    g_free(profile);
}

static void add_to_windows(void *context, const Sample *sample, const ShownStack *stack,
                           size_t root_count) {
    LiveProfile *profile = context;
    CensusVerdict verdict =
        is_census(profile, sample->event)
            ? census_offer(profile->censuses, sample->event, sample->time, LATEST_CENSUS)
            : CENSUS_STANDS;
    charge_stack(stack, &profile->charged);
    for (size_t i = 0; i < WINDOW_COUNT && verdict != CENSUS_PASSED_OVER; i++) {
        Summary **summary = &profile->windows[i].summaries[sample->event];
        if (verdict == CENSUS_REPLACES) {
            summary_destroy(*summary);
            *summary = summary_create();
        }
        StackConsumer consumer = summary_consumer(*summary);
        consumer.take(consumer.context, sample, &profile->charged, root_count);
    }
}

static void on_sample(void *context, const Sample *sample) {

    LiveProfile *profile = context;
    if (is_left_out_of_tables(sample))
        return;
    // A function that got a better name would have two rows, one under each, so counting restarts.
    if (profile->names_have_changed)
        live_profile_reset(profile);
    Sink sink = selector_sink(profile->selector, (StackConsumer){profile, add_to_windows});
    sink.sample(sink.context, sample);
}

// The process is kept only as a key, since it may not outlive the call.
static void keep_figures(GArray *kept, RuntimeFigures figures) {
    figures.process = as_key(figures.process->id);
    size_t seen = 0;
    for (guint i = 0; i < kept->len; i++) {
        if (g_array_index(kept, RuntimeFigures, i).process == figures.process && seen++ > 0) {
            g_array_index(kept, RuntimeFigures, i) = figures;
            return;
        }
    }
    g_array_append_val(kept, figures);
}

static void on_figures(void *context, const RuntimeFigures *figures) {
    for (size_t i = 0; i < WINDOW_COUNT; i++)
        keep_figures(((LiveProfile *)context)->windows[i].figures, *figures);
}

static void on_renamed(void *context, const Location *location) {
    LiveProfile *profile = context;
    profile->names_have_changed |=
        now_of(profile) - profile->windows[WHOLE_RUN].start < 2 * HALF_WINDOW;
}

Sink live_profile_sink(LiveProfile *profile) {
    return (Sink){profile, on_sample, .figures = on_figures, on_renamed};
}

void live_profile_freeze(LiveProfile *profile, bool is_frozen) {
    uint64_t then = now_of(profile);
    profile->frozen_since = is_frozen ? then : 0;
    for (size_t i = 0; !is_frozen && i < WINDOW_COUNT; i++) {
        profile->windows[i].idle += now_of(profile) - then;
        g_array_set_size(profile->windows[i].figures, 0); // the program has counted on meanwhile
    }
}

uint64_t live_profile_length(const LiveProfile *profile, const LiveWindow *window) {
    uint64_t elapsed = now_of(profile) - window->start;
    return elapsed - MIN(window->idle, elapsed);
}

static uint64_t size_in_nodes(const LiveProfile *profile, const LiveWindow *window) {
    uint64_t size = window->figures->len * 100ULL;
    for (uint32_t i = 0; i < profile->info->event_count; i++)
        size += window->summaries[i]->tree->nodes->len;
    return size;
}

const LiveWindow *live_profile_window(LiveProfile *profile, uint32_t event, bool since_start) {
    LiveWindow *windows = profile->windows;
    if (!profile->frozen_since && live_profile_length(profile, &windows[NEWER]) > HALF_WINDOW) {
        LiveWindow oldest = windows[OLDER];
        windows[OLDER] = windows[NEWER];
        windows[NEWER] = oldest;
        restart(profile, NEWER);
    }
    if (size_in_nodes(profile, &windows[WHOLE_RUN]) > MAX_NODES)
        restart(profile, WHOLE_RUN);
    LiveWindow *window = &windows[since_start ? WHOLE_RUN : OLDER];
    call_tree_finish(window->summaries[event]->tree, HEAVIEST_FIRST);
    return window;
}
