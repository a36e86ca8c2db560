#include "profile/amounts.h"

#include "base/clock.h"

#define HOUR (3600 * SECOND)

Amount spell_count(uint64_t count) {
    char digits[24];
    int length = g_snprintf(digits, sizeof digits, "%" PRIu64, count);
    Amount amount = {0};
    for (int i = 0, at = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            amount.text[at++] = ',';
        amount.text[at++] = digits[i];
    }
    return amount;
}

static Amount spell_scaled(uint64_t count, const char *const *units) {
    double value = (double)count;
    size_t unit = 0;
    for (; value >= 999.5 && units[unit + 1]; unit++)
        value /= 1000;
    int decimals = unit == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    Amount amount;
    g_snprintf(amount.text, sizeof amount.text, "%.*f %s", decimals, value, units[unit]);
    return amount;
}

Amount spell_time(uint64_t nanoseconds) {
    static const char *const units[] = {"ns", "us", "ms", "s", NULL};
    if (nanoseconds < HOUR)
        return nanoseconds ? spell_scaled(nanoseconds, units) : (Amount){"0 s"};
    Amount amount;
    g_snprintf(amount.text, sizeof amount.text, "%.*f h", nanoseconds < 10 * HOUR ? 2 : 1,
               (double)nanoseconds / (double)HOUR);
    return amount;
}

Amount spell_bytes(uint64_t bytes) {
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB", NULL};
    return spell_scaled(bytes, units);
}

static Amount spell_local(uint64_t wall_time, const char *format) {
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_local((gint64)(wall_time / SECOND));
    g_autofree char *text = g_date_time_format(time, format);
    Amount amount;
    g_strlcpy(amount.text, or_empty(text), sizeof amount.text);
    return amount;
}

Amount spell_date(uint64_t wall_time) {
    return spell_local(wall_time, "%F %T %Z");
}

Amount spell_time_of_day(uint64_t wall_time) {
    g_autofree char *format = g_strdup_printf("%%T.%03" PRIu64, wall_time % SECOND / MILLISECOND);
    return spell_local(wall_time, format);
}

Amount spell_weight(uint64_t weight, WeightUnit unit) {
    if (unit == UNIT_NANOSECONDS)
        return spell_time(weight);
    return unit == UNIT_BYTES ? spell_bytes(weight) : spell_count(weight);
}

void append_broken_reasons(GString *line, const SampleCounts *counts) {
    const char *separator = " (";
    for (BrokenReason reason = 0; reason < BROKEN_REASON_COUNT; reason++) {
        if (counts->by_broken_reason[reason] == 0)
            continue;
        g_string_append_printf(line, "%s%s: %s", separator, broken_reason_words(reason),
                               spell_count(counts->by_broken_reason[reason]).text);
        separator = ", ";
    }
    if (counts->by_status[STACK_BROKEN] > 0)
        g_string_append_c(line, ')');
}

Amount spell_share(double percent, bool is_lower_bound, int columns) {
    Amount number;
    int length = g_snprintf(number.text, sizeof number.text, "%.1f%%", percent) + is_lower_bound;
    Amount out;
    g_snprintf(out.text, sizeof out.text, "%*s%s%s", MAX(columns - length, 0), "",
               is_lower_bound ? "≥" : "", number.text);
    return out;
}
