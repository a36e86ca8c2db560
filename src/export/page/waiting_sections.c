// What a program's threads wait for, and what they throw.
#include "export/page/sections.h"

#include "analysis/query/probe_gaps.h"
#include "analysis/runtime/exceptions.h"
#include "analysis/spans/peers.h"
#include "analysis/threads/locks.h"
#include "profile/amounts.h"
#include "profile/io_frames.h"
#include "profile/probe_frames.h"

static void add_peer(json_t *section, const Source *io, const PeerWaits *peer) {
    g_autofree char *note = peer_waits_describe(peer);
    g_autofree char *leaf = g_strconcat(FRAME_WAITING_PREFIX, or_empty(peer->name), "]", NULL);
    section_add_lengths(section, peer->name, &peer->lengths, note, link_to_leaf(io, leaf));
}

static void add_peers(json_t *sections, const Source *source) {
    g_autoptr(GPtrArray) peers = peers_of(source);
    Source io;
    if (!peers || !source_find_event(source, EVENT_IO, &io))
        return;
    json_t *section = section_add(sections, "Peers", CELLS("waits", "p50", "p99", "max", "total"));
    FOR_EACH (const PeerWaits *, peer, peers)
        add_peer(section, &io, peer);
    if (peers_are_estimated(source, peers))
        section_say(section, "Only some waits were timed, so these figures are estimates, and rare "
                             "peers may be missing.");
}

static void add_exceptions(json_t *sections, const Source *source) {
    g_autoptr(GPtrArray) rows = exceptions_by_type(source);
    Source view;
    if (!rows || !exceptions_source(source, &view))
        return;
    json_t *section = section_add(sections, "Exceptions", CELLS("thrown", "uncaught", "async"));
    FOR_EACH (const ExceptionRow *, row, rows) {
        g_autofree char *note =
            row->commonest_place
                ? g_strdup_printf("%.0f%% from %s", percent_of(row->from_there, row->thrown),
                                  row->commonest_place)
                : NULL;
        g_autofree char *leaf = g_strconcat(FRAME_THROWS_PREFIX, row->type, "]", NULL);
        section_add_row(section, row->type,
                        CELLS(spell_count(row->thrown).text, spell_count(row->uncaught).text,
                              spell_count(row->asynchronous).text),
                        note, link_to_leaf(&view, leaf));
    }
    g_autofree char *gaps = probe_gaps_note(&view);
    if (gaps)
        section_say(section, "%s", gaps);
}

static void add_lock(json_t *section, const Source *wall, const Lock *lock) {
    g_autofree char *waiter = lock_place_describe(&lock->waiter);
    g_autofree char *holder = lock_place_describe(&lock->holder);
    g_autofree char *note = holder ? g_strconcat("held by ", holder, NULL) : NULL;
    g_autofree char *queue = g_strdup_printf("%.1f", lock->mean_queue);
    section_add_row(section, waiter ? waiter : "(unknown)",
                    CELLS(spell_time(lock->waiting_time).text, queue,
                          spell_count(lock->longest_queue).text, lock_kind_name(lock->kind)),
                    note, link_to_callers(wall, lock->waiter.function));
}

static void add_locks(json_t *sections, const Source *source) {
    Source wall;
    if (!source_find_event(source, EVENT_WALL, &wall))
        return;
    g_autoptr(Locks) locks = locks_of(source);
    json_t *section = section_add(sections, "Locks, by their waiters",
                                  CELLS("waited", "queue", "longest", "kind"));
    FOR_EACH_ELEMENT (const Lock, lock, locks->locks)
        add_lock(section, &wall, lock);
    section = section_add(sections, "STM transactions that had to start again",
                          CELLS("wasted", "of its time"));
    FOR_EACH_ELEMENT (const Transaction, transaction, locks->transactions) {
        const char *function = transaction->place.function;
        if (transaction->doomed_time > 0)
            section_add_row(section, function ? function : "(unknown)",
                            CELLS(spell_time(transaction->doomed_time).text,
                                  spell_time(transaction->time).text),
                            NULL, link_to_callers(&wall, function));
    }
}

void sections_add_waiting(json_t *sections, const Source *source) {
    add_peers(sections, source);
    add_locks(sections, source);
    add_exceptions(sections, source);
}
