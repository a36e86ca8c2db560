// Reads the events that GHC's runtime defines: who the program is, its markers and thread labels,
// and when it collected.
#pragma once

#include "eventlog/contents.h"

typedef struct {
    Recording *recording;
    GArray *capabilities; // what each is doing, at this point of the log
} StandardEvents;

StandardEvents standard_events_make(Recording *recording);
void standard_events_clear(StandardEvents *events);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(StandardEvents, standard_events_clear)

// Takes the events in the order of the file.
void standard_events_scan(StandardEvents *events, const LogEvent *event);
