// What the page's Report view holds. Each function appends to an array of sections: see section.h.
#pragma once

#include "export/page/section.h"
#include "profile/summary.h"

// Peers, exceptions and locks.
void sections_add_waiting(json_t *sections, const Source *source);
// Its pauses, and its totals and settings.
void sections_add_runtime(json_t *sections, const Source *source);
// For each process, what grows and where its memory is.
void sections_add_heaps(json_t *sections, const Source *source);
// Those of one event: the program's own code, what the collector works on, deep chains, processes
// and threads. The summary's tree must be finished.
void sections_add_event(json_t *sections, const Source *source, const Summary *summary);
