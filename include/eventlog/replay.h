// Reads a single log: once for everything but its samples, and then again for those, on demand.
#pragma once

#include "eventlog/contents.h"

// Takes over `events`, and passes on a NULL. Gives a notice if the log is cut short or damaged.
Recording *recording_read(EventReader *events, GError **error);
void recording_destroy(Recording *recording);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recording, recording_destroy)

// Passes each sample of one event to the sink, in the order of the file.
void recording_replay(Recording *recording, uint32_t wanted, const Sink *sink);
