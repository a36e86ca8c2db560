// Runs the chosen events, and hands samples to a sink.
// It does its work from GLib's default main context.
#pragma once

#include "collector/options.h"

typedef struct Collector Collector;

// `options` must outlive it.
Collector *collector_create(const CollectorOptions *options, GError **error);
void collector_destroy(Collector *collector);

const ProfileInfo *collector_info(const Collector *collector);
const char *collector_fallback_reason(const Collector *collector);
// Nothing is sampled until it is enabled.
void collector_start(Collector *collector, Sink sink);
// While it is disabled, the target pays nothing.
void collector_set_enabled(Collector *collector, bool enabled);
// Hands on the samples that have been taken so far, without waiting for its next turn.
void collector_drain(Collector *collector);
// The same, and also what events hold back for a while, as alloc does.
void collector_flush(Collector *collector);
// Hands on the last samples.
void collector_stop(Collector *collector);
// After it has stopped: takes up names that have been found. Returns a file still being searched.
const char *collector_update_names(Collector *collector);

// Moves the start in its ProfileInfo, if the clock has been set or the machine has slept.
void collector_follow_wall_clock(Collector *collector);

// Since it was created; frozen when it stops.
uint64_t collector_time(const Collector *collector);
SampleCounts collector_counts(const Collector *collector, uint32_t event);
Losses collector_losses(const Collector *collector);
// Gives a notice for each event whose samples since the last call miss their total: see checks.h.
void collector_tell_of_gaps(Collector *collector);
// The error of an event that cannot go on, or NULL.
const GError *collector_failure(const Collector *collector);
bool collector_saw_haskell(const Collector *collector);
