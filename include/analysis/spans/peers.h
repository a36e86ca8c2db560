// The waits of -e io, by peer.
#pragma once

#include "analysis/query/lengths.h"
#include "analysis/query/source.h"
#include "analysis/threads/place_totals.h"

typedef struct {
    Text name;
    Lengths lengths;
    uint64_t timed;      // how many were; all figures are estimates unless that is the count
    uint64_t unfinished; // those that had not ended, which `lengths` leaves out
    uint64_t unfinished_time;
    LockPlace place; // where most of the time was spent
    // Those that began with bytes held back by Nagle's algorithm, and lasted as long as a delayed
    // acknowledgement.
    uint64_t nagle_count;
    uint64_t nagle_time;
    LockPlace nagle_place;
} PeerWaits;

// Of PeerWaits, the most waited for first; NULL if the recording has no such event. Their texts
// belong to the recording.
GPtrArray *peers_of(const Source *source);
// "10.0.0.5:5432" for "waiting: 10.0.0.5:5432".
const char *peer_of_part(const char *part);
// Whether only a random part of the waits was timed, so that a rare peer may be missing altogether.
bool peers_are_estimated(const Source *source, const GPtrArray *peers);
// Where most of its waits are, and how many go on. It is empty if there is nothing to say.
char *peer_waits_describe(const PeerWaits *peer);
