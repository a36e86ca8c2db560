// What one event's samples tell beside their stacks.
#include "export/page/sections.h"

#include "analysis/query/own_code.h"
#include "profile/amounts.h"

// Of the collector's own time.
#define LEAST_COLLECTOR_ROW_PERCENT 4
#define LEAST_CHAIN_PERCENT 1
#define LEAST_OWN_PERCENT 1
#define MOST_THREAD_ROWS 10

typedef struct {
    json_t *section;
    const Summary *summary;
    WeightUnit unit;
    uint64_t whole;
} CollectorTable;

static Amount share_of(uint64_t part, uint64_t whole) {
    return spell_share(percent_of(part, whole), false, 0);
}

static bool add_collector_row(const CollectorTable *table, const CollectorRow *row,
                              const char *name, const char *note) {
    if (percent_of(row->weight, table->whole) < LEAST_COLLECTOR_ROW_PERCENT)
        return false;
    section_add_row(table->section, name,
                    CELLS(share_of(row->weight, table->whole).text,
                          share_of(row->weight, table->summary->weight).text,
                          spell_weight(row->weight, table->unit).text),
                    note, NULL);
    return true;
}

static void add_phase(const CollectorTable *table, const CollectorRow *phase) {
    g_autofree char *name = g_strconcat(or_empty(phase->kind), phase->kind ? " " : "",
                                        phase->phase ? phase->phase : "other work", NULL);
    if (!add_collector_row(table, phase, name, NULL))
        return;
    g_autoptr(GArray) objects =
        collector_totals_by(table->summary->collector, COLLECTOR_BY_PHASE | COLLECTOR_BY_OBJECT,
                            phase, COLLECTOR_BY_PHASE);
    FOR_EACH_ELEMENT (const CollectorRow, row, objects) {
        if (!row->object)
            continue;
        g_autofree char *path = g_strconcat(name, " > ", row->object, NULL);
        g_autofree char *holder = collector_totals_describe_holder(table->summary->collector, row);
        if (!add_collector_row(table, row, path, holder))
            return;
    }
}

static void add_collector(json_t *sections, const Summary *summary, WeightUnit unit) {
    CollectorTable table = {NULL, summary, unit};
    g_autoptr(GArray) phases = collector_totals_by(summary->collector, COLLECTOR_BY_PHASE, NULL, 0);
    bool is_known = false;
    FOR_EACH_ELEMENT (const CollectorRow, row, phases) {
        table.whole += row->weight;
        is_known |= row->kind || row->phase;
    }
    if (!is_known)
        return;
    table.section =
        section_add(sections, "What the collector works on", CELLS("of it", "total", "amount"));
    FOR_EACH_ELEMENT (const CollectorRow, row, phases)
        add_phase(&table, row);
    g_autoptr(GArray) askers = collector_totals_by(summary->collector, COLLECTOR_BY_ASKER, NULL, 0);
    FOR_EACH_ELEMENT (const CollectorRow, row, askers) {
        double percent = percent_of(row->weight, table.whole);
        if (row->asker && percent >= LEAST_COLLECTOR_ROW_PERCENT)
            section_say(table.section, "At least %.0f%% of it is in collections that %s asked for.",
                        percent, row->asker);
    }
}

static void add_own_code(json_t *sections, const Source *source, const Summary *summary) {
    const EventTraits *traits = source_traits(source);
    // A pause has no stack but that of a thread that it waited for.
    if (traits->is_of_spans || traits->has_retainers || traits->total == TOTAL_COLLECTIONS)
        return;
    json_t *section = section_add(sections, "Your own functions, with their library calls",
                                  CELLS("self", "total", "self amount"));
    g_autoptr(GHashTable) packages = own_packages_of(source->recording);
    g_autoptr(GArray) rows = own_rows_of(summary->tree, packages);
    FOR_EACH_ELEMENT (const OwnRow, row, rows) {
        const TotalsRow *totals = &row->totals;
        if (percent_of(totals->self, summary->weight) < LEAST_OWN_PERCENT)
            break;
        CostPart part = row->part;
        g_autofree char *note =
            part.name
                ? g_strdup_printf("%.0f%% in %s", percent_of(part.weight, totals->self), part.name)
                : NULL;
        Amount total = spell_share(percent_of(totals->total, summary->weight),
                                   totals_is_lower_bound(totals), 0);
        section_add_row(section, totals->name,
                        CELLS(share_of(totals->self, summary->weight).text, total.text,
                              spell_weight(totals->self, source_event(source)->unit).text),
                        note, link_to_callees(source, totals->name));
    }
}

static void add_chains(json_t *sections, const Source *source, const Summary *summary) {
    json_t *section = section_add(sections, "Deep chains", CELLS("total", "deepest"));
    g_autoptr(GPtrArray) chains = deep_chains_sorted(summary->chains);
    FOR_EACH (const DeepChain *, chain, chains) {
        if (percent_of(chain->weight, summary->weight) < LEAST_CHAIN_PERCENT)
            break;
        g_autofree char *note = deep_chain_describe(chain);
        section_add_row(
            section, chain->function,
            CELLS(share_of(chain->weight, summary->weight).text, spell_count(chain->deepest).text),
            note, link_to_callers(source, chain->function));
    }
}

static void add_owners(json_t *sections, const Source *source, const Summary *summary,
                       bool threads) {
    g_autoptr(GPtrArray) owners = threads ? summary_threads(summary) : summary_processes(summary);
    if (owners->len < 2)
        return;
    json_t *section = section_add(sections, threads ? "The busiest threads" : "Processes",
                                  CELLS("total", "in GC", "amount"));
    bool is_mixed = g_hash_table_size(summary->processes) > 1;
    for (guint i = 0; i < owners->len && (!threads || i < MOST_THREAD_ROWS); i++) {
        const Owner *owner = owners->pdata[i];
        section_add_row(section, owner->name,
                        CELLS(share_of(owner->weight, summary->weight).text,
                              share_of(owner->gc_weight, owner->weight).text,
                              spell_weight(owner->weight, source_event(source)->unit).text),
                        threads ? (is_mixed ? owner->process : NULL) : owner->runtime, NULL);
    }
}

void sections_add_event(json_t *sections, const Source *source, const Summary *summary) {
    add_own_code(sections, source, summary);
    add_collector(sections, summary, source_event(source)->unit);
    add_chains(sections, source, summary);
    add_owners(sections, source, summary, false);
    add_owners(sections, source, summary, true);
    g_autofree char *names = name_shares_describe(&summary->names);
    if (names && !source_traits(source)->has_retainers)
        section_say(section_add(sections, "Names", NULL), "Haskell code: %s.", names);
}
