// Delivers requests on a thread of its own, from a bounded queue, and retries.
#pragma once

#include "agent/http.h"

typedef struct Courier Courier;

// Takes over `settings`. `retries` says which HTTP statuses are worth another try.
Courier *courier_create(HttpSettings *settings, bool (*retries)(long status));
// Abandons what is left, and gives a notice of what was sent and dropped.
void courier_destroy(Courier *courier);

// Takes over both; `query` may be NULL. When the queue is full, the oldest requests are dropped.
void courier_send(Courier *courier, char *query, GBytes *body);

// From now on it waits only briefly between tries, unless the server asks for more.
void courier_hurry(Courier *courier);
bool courier_is_busy(Courier *courier);
// Whether it has had requests, and delivered none.
bool courier_has_failed(Courier *courier);
