// A capability's next event may lie a gigabyte ahead, in its next block. So a first pass notes the
// times across such gaps, one for each block, and the second holds back only a line.
#include "view/event_listing.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "eventlog/event_text.h"

#include "profile/selection.h"

#include <stdio.h>
#include <unistd.h>

#define NO_TIME UINT64_MAX
// The time to the next event is measured within a lane. Each capability is one, and the markers of
// no capability are another. Other events of no capability are in no order, and get no such time.
#define MARKER_LANE (NO_BLOCK_CAPABILITY + 1U)

// A sequence of events: all of them, or those that are shown.
typedef struct {
    uint64_t count;
    uint32_t last_lane;
    GHashTable *latest; // the number of each lane's last event
    GHashTable *gaps;   // by number, the time of a next event that does not follow directly
} Sequence;

enum { ALL_EVENTS, SHOWN_EVENTS, SEQUENCE_COUNT };

typedef struct {
    bool is_held;
    uint64_t time;
    uint16_t capability;
    uint64_t numbers[SEQUENCE_COUNT];
    uint64_t next_times[SEQUENCE_COUNT];
    GString *text;
} Line;

typedef struct {
    EventReader *reader;
    const ListingOptions *options;
    GRegex *match;
    GPtrArray *sorted; // every event, with --sort
    bool is_printing;
    EventDescriber describer;
    GQueue ahead;
    GHashTable *labels_ahead; // each thread's first label among `ahead`
    Sequence sequences[SEQUENCE_COUNT];
    GString *text;
    Line line;
} Listing;

static LogEvent *event_copy(const LogEvent *event) {
    LogEvent *copy = g_malloc(sizeof *copy + event->payload.size);
    *copy = *event;
    copy->payload.data = (const uint8_t *)(copy + 1);
    if (event->payload.size > 0)
        memcpy(copy + 1, event->payload.data, event->payload.size);
    return copy;
}

static void *thread_of(const LogEvent *event) {
    Cursor cursor = cursor_over(event->payload);
    return as_key(cursor_big_endian(&cursor, 4));
}

static bool is_filtered(const ListingOptions *options) {
    return options->match || options->from || options->to;
}

static void print_delta(uint64_t time, uint64_t next) {
    if (next == NO_TIME)
        printf("%11s  ", "---");
    else
        printf("%9.2fms  ", (double)(int64_t)(next - time) / (double)MILLISECOND);
}

static void print_held_line(Listing *listing) {
    Line *line = &listing->line;
    if (!line->is_held)
        return;
    if (is_filtered(listing->options))
        print_delta(line->time, line->next_times[SHOWN_EVENTS]);
    print_delta(line->time, line->next_times[ALL_EVENTS]);
    g_autofree char *text = text_printable(line->text->str);
    if (line->capability == NO_BLOCK_CAPABILITY)
        printf("%14" PRIu64 "  %7s  %s\n", line->time, "", text);
    else
        printf("%14" PRIu64 "  cap %-3u  %s\n", line->time, line->capability, text);
    line->is_held = false;
}

static void hold_line(Listing *listing, const LogEvent *event) {
    Line *line = &listing->line;
    *line = (Line){true, event->time, event->capability, .text = line->text};
    g_string_assign(line->text, listing->text->str);
    for (size_t i = 0; i < SEQUENCE_COUNT; i++) {
        const Sequence *sequence = &listing->sequences[i];
        void *time;
        line->numbers[i] = sequence->count;
        line->next_times[i] =
            g_hash_table_lookup_extended(sequence->gaps, as_key(sequence->count), NULL, &time)
                ? GPOINTER_TO_SIZE(time)
                : NO_TIME;
    }
}

static void advance(Listing *listing, size_t which, const LogEvent *event) {
    Sequence *sequence = &listing->sequences[which];
    bool is_marker = event->type == EVENT_USER_MARKER || event->type == EVENT_USER_MESSAGE;
    uint32_t lane =
        is_marker && event->capability == NO_BLOCK_CAPABILITY ? MARKER_LANE : event->capability;
    bool follows_directly = sequence->count > 0 && sequence->last_lane == lane;
    bool has_lane = lane != NO_BLOCK_CAPABILITY;
    if (listing->is_printing) {
        if (has_lane && follows_directly && listing->line.numbers[which] == sequence->count)
            listing->line.next_times[which] = event->time;
    } else if (!follows_directly) {
        void *earlier = g_hash_table_lookup(sequence->latest, as_key(lane));
        if (has_lane && earlier)
            g_hash_table_insert(sequence->gaps, earlier, as_key(event->time));
        if (sequence->count > 0)
            g_hash_table_insert(sequence->latest, as_key(sequence->last_lane),
                                as_key(sequence->count));
    }
    sequence->count++;
    sequence->last_lane = lane;
}

static bool is_shown(const Listing *listing, const LogEvent *event) {
    const ListingOptions *options = listing->options;
    if (event->time < options->from || (options->to && event->time > options->to))
        return false;
    g_autofree char *text = listing->match ? text_printable(listing->text->str) : NULL;
    return !text || g_regex_match(listing->match, text, 0, NULL);
}

static void take(Listing *listing, const LogEvent *event) {
    if (listing->is_printing || listing->match)
        event_describe(&listing->describer, event, listing->text);
    advance(listing, ALL_EVENTS, event);
    if (!is_shown(listing, event))
        return;
    advance(listing, SHOWN_EVENTS, event);
    if (listing->is_printing) {
        print_held_line(listing);
        hold_line(listing, event);
    }
}

static void take_oldest(Listing *listing) {
    g_autofree LogEvent *event = g_queue_pop_head(&listing->ahead);
    const LogEvent *label = event->type == EVENT_CREATE_THREAD || event->type == EVENT_THREAD_LABEL
                                ? g_hash_table_lookup(listing->labels_ahead, thread_of(event))
                                : NULL;
    if (label == event)
        g_hash_table_remove(listing->labels_ahead, thread_of(event));
    else if (label && event->type == EVENT_CREATE_THREAD)
        event_describer_label(&listing->describer, label);
    take(listing, event);
}

static void look_ahead(Listing *listing, const LogEvent *event) {
    LogEvent *copy = event_copy(event);
    g_queue_push_tail(&listing->ahead, copy);
    if (copy->type == EVENT_THREAD_LABEL &&
        !g_hash_table_contains(listing->labels_ahead, thread_of(copy)))
        g_hash_table_insert(listing->labels_ahead, thread_of(copy), copy);
    if (listing->ahead.length > listing->options->lookahead)
        take_oldest(listing);
}

// Returns how many events there were. A file that grows meanwhile is read only up to `most`.
static uint64_t run_pass(Listing *listing, uint64_t most) {
    event_describer_init(&listing->describer, listing->reader);
    for (size_t i = 0; i < SEQUENCE_COUNT; i++)
        listing->sequences[i].count = 0;
    uint64_t count = 0;
    if (listing->sorted) {
        FOR_EACH (const LogEvent *, event, listing->sorted)
            look_ahead(listing, event);
    } else {
        for (LogEvent event;
             count < most && !ferror(stdout) && event_reader_next(listing->reader, &event); count++)
            look_ahead(listing, &event);
    }
    while (listing->ahead.length > 0)
        take_oldest(listing);
    print_held_line(listing);
    event_describer_clear(&listing->describer);
    return count;
}

static int compare_times(const void *a, const void *b) {
    return COMPARE((*(LogEvent *const *)a)->time, (*(LogEvent *const *)b)->time);
}

static GPtrArray *read_sorted(EventReader *reader) {
    GPtrArray *events = g_ptr_array_new_with_free_func(g_free);
    for (LogEvent event; event_reader_next(reader, &event);)
        g_ptr_array_add(events, event_copy(&event));
    g_ptr_array_sort(events, compare_times);
    return events;
}

bool event_listing_print(EventReader *reader, const ListingOptions *options, GError **error) {
    g_autoptr(GRegex) match = options->match ? regex_for("--match", options->match, error) : NULL;
    if (options->match && !match)
        return false;
    g_autoptr(GPtrArray) sorted = options->sorts ? read_sorted(reader) : NULL;
    g_autoptr(GHashTable) labels_ahead = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GString) held_text = g_string_new(NULL);
    Listing listing = {reader,
                       options,
                       match,
                       sorted,
                       .labels_ahead = labels_ahead,
                       .text = text,
                       .line.text = held_text};
    for (size_t i = 0; i < SEQUENCE_COUNT; i++)
        listing.sequences[i] = (Sequence){.latest = g_hash_table_new(NULL, NULL),
                                          .gaps = g_hash_table_new(NULL, NULL)};
    uint64_t count = run_pass(&listing, UINT64_MAX);
    g_autofree char *damage = g_strdup(event_reader_damage(reader));
    event_reader_rewind(reader);
    listing.is_printing = true;
    if (isatty(STDOUT_FILENO))
        printf("%s%11s  %14s\n", is_filtered(options) ? " next shown  " : "", "to next",
               "time, ns");
    run_pass(&listing, count);
    for (size_t i = 0; i < SEQUENCE_COUNT; i++) {
        g_hash_table_unref(listing.sequences[i].latest);
        g_hash_table_unref(listing.sequences[i].gaps);
    }
    fflush(stdout);
    if (damage)
        log_notice("%s %s; those are the events before that", event_reader_name(reader), damage);
    return true;
}
