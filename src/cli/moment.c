#include "cli/moment.h"

#include "base/clock.h"
#include "profile/amounts.h"

#define DAY (24 * 3600 * SECOND)
// A date, a time of day or both. GLib reads ISO 8601, which people shorten in these ways.
#define CLOCK_TIME                                                                                 \
    "^(?:(\\d{4}-\\d\\d-\\d\\d)(?:[ T]+|$))?"                                                      \
    "(?:(\\d\\d?):(\\d\\d)(:\\d\\d(?:[.,]\\d+)?)? *(Z|UTC|[+-]\\d\\d(?::?\\d\\d)?)?)?$"

static char *part_of(const GMatchInfo *match, int group, const char *otherwise) {
    g_autofree char *part = g_match_info_fetch(match, group);
    return part && *part ? g_steal_pointer(&part) : g_strdup(otherwise);
}

// Gives nanoseconds since 1970. A text with no date is taken to be on `day`, and with no zone in
// the local one. Returns MOMENT_NOT_GIVEN if it is no clock time.
static MomentKind read_clock_time(const char *text, const char *day, int64_t *out) {
    g_autoptr(GRegex) form = g_regex_new(CLOCK_TIME, G_REGEX_RAW, 0, NULL);
    g_autofree char *trimmed = g_strstrip(g_ascii_strup(text, -1));
    g_autoptr(GMatchInfo) match = NULL;
    if (!*trimmed || !g_regex_match(form, trimmed, 0, &match))
        return MOMENT_NOT_GIVEN;
    g_autofree char *date = part_of(match, 1, NULL);
    g_autofree char *hour = part_of(match, 2, "00");
    g_autofree char *minute = part_of(match, 3, "00");
    g_autofree char *second = part_of(match, 4, ":00");
    g_autofree char *zone = part_of(match, 5, "");
    g_autofree char *whole =
        g_strdup_printf("%sT%s%s:%s%s%s", date ? date : day, hour[1] ? "" : "0", hour, minute,
                        second, strcmp(zone, "UTC") == 0 ? "Z" : zone);
    g_autoptr(GTimeZone) local = g_time_zone_new_local();
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(whole, local);
    if (!time || __builtin_mul_overflow(g_date_time_to_unix(time) * G_USEC_PER_SEC +
                                            g_date_time_get_microsecond(time),
                                        MICROSECOND, out))
        return MOMENT_NOT_GIVEN;
    return date ? MOMENT_DATE : MOMENT_TIME_OF_DAY;
}

bool parse_moment(const Option *option, const char *text, void *field, GError **error) {
    Moment *moment = field;
    int64_t ignored;
    *moment = (Moment){read_clock_time(text, "2000-01-01", &ignored), 0, text, option->name};
    bool is_from_end = *text == '-';
    if (!moment->kind &&
        parse_time(is_from_end ? &(Option){""} : option, text + is_from_end, &moment->offset, NULL))
        moment->kind = is_from_end ? MOMENT_BEFORE_END : MOMENT_AFTER_START;
    return moment->kind ||
           fail_as(
               error, ERROR_USAGE,
               "--%s cannot be '%s'; give a time into the recording such as 90s, one before its "
               "end such as -5m, or one by the clock such as 14:05 or '2025-03-01 14:05:30'",
               option->name, text);
}

bool parse_census_moment(const Option *option, const char *text, void *field, GError **error) {
    g_autofree char *word = g_strstrip(g_ascii_strdown(text, -1));
    *(Moment *)field = (Moment){MOMENT_PEAK, 0, text, option->name};
    return strcmp(word, "peak") == 0 || parse_moment(option, text, field, NULL) ||
           fail_as(error, ERROR_USAGE,
                   "--%s cannot be '%s'; give peak, a time into the recording such as 90s, one "
                   "before its end such as -5m, or one by the clock such as 14:05",
                   option->name, text);
}

static int64_t distance_from(const Recording *recording, int64_t time) {
    return time < 0 ? -time : MAX(time - (int64_t)MIN(recording->duration, INT64_MAX), 0);
}

// A time of day is on the day that puts it inside the recording, or else nearest to it.
static bool place_clock_time(const Moment *moment, const Recording *recording, int64_t *out,
                             GError **error) {
    uint64_t start = recording->info.wall_start;
    if (start < DAY || start > INT64_MAX / 2)
        return fail(error,
                    "%s does not say when it was made; give --%s as a time into it, such as 90s",
                    event_reader_name(recording->events), moment->option);
    size_t inside = 0;
    *out = INT64_MAX;
    for (uint64_t days = 0; days < (moment->kind == MOMENT_DATE ? 1 : 4); days++) {
        g_autofree char *day =
            g_strndup(spell_date(start - DAY + days * DAY).text, strlen("2000-01-01"));
        int64_t time = 0;
        read_clock_time(moment->text, day, &time);
        time = MAX(time, 0) - (int64_t)start;
        inside += distance_from(recording, time) == 0;
        if (distance_from(recording, time) < distance_from(recording, *out))
            *out = time;
    }
    return inside <= 1 ||
           fail(
               error, "the recording passes %s more than once; add the date, as in --%s '%.10s %s'",
               moment->text, moment->option, spell_date(start + (uint64_t)*out).text, moment->text);
}

// Negative if it is before the recording.
static bool place(const Moment *moment, const Recording *recording, int64_t *out, GError **error) {
    *out = (int64_t)(moment->kind == MOMENT_BEFORE_END ? recording->duration - moment->offset
                                                       : moment->offset);
    return moment->kind < MOMENT_TIME_OF_DAY || place_clock_time(moment, recording, out, error);
}

bool moment_resolve(const Moment *moment, const Recording *recording, uint64_t *out,
                    GError **error) {
    int64_t time;
    if (!place(moment, recording, &time, error))
        return false;
    *out = (uint64_t)MAX(time, 0);
    return true;
}

bool moment_resolve_range(const Moment *from, const Moment *to, const Recording *recording,
                          uint64_t *from_out, uint64_t *to_out, GError **error) {
    if (!moment_resolve(from, recording, from_out, error) ||
        !moment_resolve(to, recording, to_out, error))
        return false;
    bool is_early = to->kind && *to_out == 0;
    if (!is_early && (from->kind < MOMENT_TIME_OF_DAY || *from_out < recording->duration))
        return true;
    const Moment *outside = is_early ? to : from;
    return fail(error,
                "--%s %s is %s the recording, which runs for %s from %s; give a time within it",
                outside->option, outside->text, is_early ? "before" : "after",
                spell_time(recording->duration).text, spell_date(recording->info.wall_start).text);
}
