#include "view/comparison_view.h"

#include "export/json.h"
#include "profile/amounts.h"
#include "view/terminal.h"

#include <math.h>

#define USUAL_ROWS 12
#define FIGURES_WIDTH 51
// Counts of samples vary by their square root from run to run.
#define NOISE_IN_STANDARD_ERRORS 2

static Amount spell_difference(const uint64_t *weights, WeightUnit unit) {
    bool grew = weights[AFTER] >= weights[BEFORE];
    Amount amount;
    g_snprintf(amount.text, sizeof amount.text, "%c%s", grew ? '+' : '-',
               spell_weight(weights[grew] - weights[!grew], unit).text);
    return amount;
}

static bool may_be_noise(const Comparison *comparison, const Change *change) {
    double variance = 0;
    for (int side = 0; side < SIDE_COUNT; side++)
        variance +=
            (double)change->self[side] * (double)source_event(&comparison->sources[side])->period;
    return fabs((double)change->self[AFTER] - (double)change->self[BEFORE]) <
           NOISE_IN_STANDARD_ERRORS * sqrt(variance);
}

static void print_change(const Comparison *comparison, const Change *change, Style style) {
    print_styled(style, "%10s", spell_difference(change->self, comparison->unit).text);
    printf(" %9s %9s %5.1f%% -> %5.1f%%    ",
           spell_weight(change->self[BEFORE], comparison->unit).text,
           spell_weight(change->self[AFTER], comparison->unit).text,
           percent_of(change->self[BEFORE], comparison->weights[BEFORE]),
           percent_of(change->self[AFTER], comparison->weights[AFTER]));
    print_name(FIGURES_WIDTH, change->name,
               may_be_noise(comparison, change) ? "may be noise" : NULL);
}

static void print_changes(const Comparison *comparison, const GArray *changes, bool growth,
                          uint64_t limit) {
    for (guint i = 0; i < MIN(changes->len, limit); i++) {
        const Change *change = &g_array_index(changes, Change, growth ? i : changes->len - 1 - i);
        if (change->self[growth] <= change->self[!growth])
            return;
        if (i == 0)
            print_heading("%10s %9s %9s %16s    %s", "self", "before", "after", "share",
                          growth ? "grew" : "shrank");
        print_change(comparison, change, growth ? STYLE_HOT : STYLE_COOL);
    }
}

void comparison_print_text(const Comparison *comparison, TotalsKey key, uint64_t limit) {
    const uint64_t *weights = comparison->weights;
    print_line(STYLE_HEADING, "%s -> %s: %s (%+.1f%%)",
               spell_weight(weights[BEFORE], comparison->unit).text,
               spell_weight(weights[AFTER], comparison->unit).text,
               spell_difference(weights, comparison->unit).text,
               weights[BEFORE] ? percent_of(weights[AFTER], weights[BEFORE]) - 100 : 0);
    for (int side = 0; side < SIDE_COUNT; side++) {
        const Recording *recording = comparison->sources[side].recording;
        print_name((size_t)printf(side == BEFORE ? "before: " : "after:  "),
                   event_reader_name(recording->events), recording->info.target);
    }
    g_autoptr(GArray) changes = comparison_changes(comparison, key);
    bool differs = false;
    for (guint i = 0; i < changes->len; i++)
        differs |= g_array_index(changes, Change, i).self[BEFORE] !=
                   g_array_index(changes, Change, i).self[AFTER];
    if (!differs)
        print_heading("Nothing changed.");
    print_changes(comparison, changes, true, limit ? limit : USUAL_ROWS);
    print_changes(comparison, changes, false, limit ? limit : USUAL_ROWS);
}

static json_t *pair_of(const uint64_t *weights) {
    return json_pack("{so so}", "before", json_count(weights[BEFORE]), "after",
                     json_count(weights[AFTER]));
}

void comparison_print_json(const Comparison *comparison, TotalsKey key, uint64_t limit) {
    g_autoptr(GArray) changes = comparison_changes(comparison, key);
    json_t *list = json_array();
    for (guint i = 0; i < changes->len; i++) {
        const Change *change = &g_array_index(changes, Change, i);
        if (!limit || i < limit || changes->len - i <= limit)
            json_array_append_new(list, json_pack("{so so so}", "name", json_text(change->name),
                                                  "self", pair_of(change->self), "total",
                                                  pair_of(change->total)));
    }
    json_write(json_pack("{ss so so}", "unit", weight_unit_name(comparison->unit), "total",
                         pair_of(comparison->weights), "changes", list),
               stdout, true);
}
