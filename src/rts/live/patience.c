#include "rts/live/patience.h"

#include "profile/amounts.h"

#define START_POLL_MICROSECONDS 2000

static bool has_run_out(const Patience *patience) {
    return clock_until(patience->start + patience->length) == 0 ||
           (patience->is_cancelled && *patience->is_cancelled);
}

bool patience_find_runtime(const Patience *patience, const RuntimeFile *file, Runtime *out,
                           GError **error) {
    const ProcessSource *source = patience->source;
    for (; !runtime_find(&source->memory, file, out); g_usleep(START_POLL_MICROSECONDS)) {
        if (!process_source_check(source, error))
            return false;
        if (has_run_out(patience) || process_source_is_frozen(source))
            return fail_as(
                error, ERROR_UNAVAILABLE,
                "the GHC runtime of %s has not started, or has shut down; %s while it runs",
                source->name, source->core ? "take a dump" : "try");
    }
    return true;
}

bool patience_wait(const Patience *patience, uint64_t longest, GError **error) {
    const ProcessSource *source = patience->source;
    if (process_source_is_frozen(source))
        return fail_as(error, ERROR_UNAVAILABLE,
                       "%s was stopped during a garbage collection, when %s cannot be read; %s",
                       source->name, patience->subject,
                       source->core ? "take another dump" : "let it run with 'kill -CONT'");
    if (has_run_out(patience))
        return fail_as(error, ERROR_UNAVAILABLE,
                       "%s was collecting garbage at every look for %s; try again later",
                       source->name, spell_time(patience->length).text);
    // At random, so as not to keep in step with a loop of the program's.
    g_usleep((gulong)(g_random_double_range(0.5, 1) * (double)longest) / MICROSECOND);
    return true;
}
