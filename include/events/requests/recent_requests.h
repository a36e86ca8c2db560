// Which request each thread of a process has been working on lately. Samples of other events get
// their label from this, and some of them are sent a second or so after their time.
#pragma once

#include "base/text.h"

GHashTable *recent_requests_create(void);
// `route` must outlive the table.
void recent_requests_begin(GHashTable *recent, uint32_t thread, uint64_t time, Text route);
void recent_requests_end(GHashTable *recent, uint32_t thread, uint64_t time, Text route);
// NULL if it was working on none.
Text recent_requests_at(GHashTable *recent, uint64_t thread, uint64_t time);
void recent_requests_forget_before(GHashTable *recent, uint64_t time);
