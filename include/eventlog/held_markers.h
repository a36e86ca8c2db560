// Keeps a recording's own markers back until the program's log can be read, since those of the log
// may replace them.
#pragma once

#include "eventlog/recording.h"
#include "eventlog/recording_file.h"

// Its fields hold copies of all that it is given.
Recording *held_markers_create(void);
void held_markers_note_process(Recording *held, const SampledProcess *process);
void held_markers_add(Recording *held, const Marker *marker);
// False unless they are of a gap in the markers.
bool held_markers_add_gap(Recording *held, const MetricSet *metrics);
// After recording_adopt, this includes the log's pauses and labels.
void held_markers_write(const Recording *held, RecordingFile *file);
