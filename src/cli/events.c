#include "cli/commands.h"

#include "base/log.h"
#include "view/event_listing.h"

#define USUAL_LOOKAHEAD 100

// 0 is a value of its own, so the field holds one more.
static bool parse_lookahead(const Option *option, const char *text, void *field, GError **error) {
    if (!parse_count(option, text, field, error))
        return false;
    ++*(uint64_t *)field;
    return true;
}

static const Option options[] = {
    {"match", 0, "REGEX", parse_string, offsetof(ListingOptions, match),
     "only events whose text matches; adds the time between them"},
    {"from", 0, "TIME", parse_time, offsetof(ListingOptions, from), "start this long into the log"},
    {"to", 0, "TIME", parse_time, offsetof(ListingOptions, to), "end this long into it", 1},
    {"sort", 0, NULL, parse_flag, offsetof(ListingOptions, sorts),
     "in order of time, which takes the log's size in memory"},
    {"max-lookahead", 0, "N", parse_lookahead, offsetof(ListingOptions, lookahead),
     "events to search for a new thread's label (100)", 0, 1e7},
    {0},
};

static int run(void *pointer, char **operands, GError **error) {
    ListingOptions *settings = pointer;
    settings->lookahead = settings->lookahead ? settings->lookahead - 1 : USUAL_LOOKAHEAD;
    if (settings->to && settings->to < settings->from)
        return fail_as(error, ERROR_USAGE, "--to is earlier than --from; swap or change them");
    g_autoptr(EventReader) file = event_reader_open(operands[0], error);
    for (size_t i = 0; file && i < event_reader_log_count(file); i++) {
        g_autoptr(GError) unread = NULL;
        g_autoptr(EventReader) log = event_reader_open_log(file, i, &unread);
        if (!log)
            log_notice("left out: %s", unread->message);
        else if (i > 0)
            log_notice("%s follows, with times from its own start", event_reader_name(log));
        if (log && !event_listing_print(log, settings, error))
            break;
    }
    return 0;
}

const Command events_command = {
    "events",
    "List the events of any GHC eventlog, with the time between them",
    "FILE",
    "ghc-spy events server.eventlog --match 'starting GC|finished GC'",
    1,
    1,
    {{"Options", options}},
    sizeof(ListingOptions),
    run,
};
