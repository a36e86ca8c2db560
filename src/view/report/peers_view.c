#include "view/report/peers_view.h"

#include "analysis/spans/peers.h"
#include "export/json.h"
#include "profile/amounts.h"
#include "view/report/probes_view.h"
#include "view/terminal.h"

void peers_print(const Source *source, uint64_t limit) {
    g_autoptr(GPtrArray) peers = peers_of(source);
    if (!peers)
        return;
    if (peers->len > 0)
        print_heading("%9s %9s %9s %9s %9s  peer", "waits", "p50", "p99", "max", "total");
    for (guint i = 0; i < MIN(peers->len, limit); i++) {
        const PeerWaits *peer = peers->pdata[i];
        g_autofree char *note = peer_waits_describe(peer);
        print_lengths(&peer->lengths, or_empty(peer->name), *note ? note : NULL);
    }
    if (peers->len > limit)
        print_line(STYLE_FAINT, "and %s more, which --json lists",
                   spell_count(peers->len - limit).text);
    screen_notes();
    if (peers_are_estimated(source, peers))
        print_line(STYLE_FAINT, "Only some waits were timed, so their figures are estimates, and "
                                "rare ones may be missing; raise --probe-budget to time more.");
}

json_t *peers_json(const Source *source) {
    g_autoptr(GPtrArray) peers = peers_of(source);
    if (!peers)
        return NULL;
    bool is_estimated = peers_are_estimated(source, peers);
    json_t *list = json_array();
    FOR_EACH (const PeerWaits *, peer, peers) {
        json_t *row = json_pack("{so}", "name", json_text(peer->name));
        json_object_update_new(row, json_lengths(&peer->lengths));
        json_add(row, "{so sb so so so so}", "timed", json_count(peer->timed), "estimated",
                 is_estimated, "unfinished", json_count(peer->unfinished), "unfinished_time",
                 json_count(peer->unfinished_time), "held_by_nagle", json_count(peer->nagle_count),
                 "function", json_text(peer->place.function));
        if (peer->timed == 0)
            json_withhold_lengths(row);
        json_array_append_new(list, row);
    }
    return list;
}
