// From a request's first line to its route, of which there are only so many.
#pragma once

#include "base/bytes.h"
#include "base/text.h"

#define MAX_ROUTES 1000
// Those that have never been served, as when a scanner tries paths, have a smaller share.
#define MAX_UNSERVED_ROUTES 200

// Replaces `out` with such as "GET /orders/*". `words` is from program_words_create.
void route_spell(GHashTable *words, Bytes method, Bytes target, GString *out);

typedef struct Routes Routes;

Routes *routes_create(void);
void routes_destroy(Routes *routes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Routes, routes_destroy)

// The table's own copy of the name, or else OTHER_ROUTES if there is no room for it. `was_served`
// says that a request for it has had an answer that was no error of the client's.
Text routes_admit(Routes *routes, const char *name, bool was_served);
