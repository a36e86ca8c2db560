// Remembers where one process's followed objects were allocated, for as long as they may be alive.
#pragma once

#include "events/event.h"

typedef struct SurvivorSet SurvivorSet;

// What it is given must outlive it.
SurvivorSet *survivor_set_create(const EventSetup *setup, const TrackedProcess *tracked);
void survivor_set_destroy(SurvivorSet *set);

// The capture has a FollowedObject. Its object weighs `bytes`, and whatever is added later.
void survivor_set_add(SurvivorSet *set, Capture *capture, double bytes);
// With `stands_for_block`, all the objects in its block live or die together.
void survivor_set_charge(SurvivorSet *set, const Capture *capture, double bytes,
                         bool stands_for_block);
// For every snapshot with Survivors, as it comes.
void survivor_set_judge_young(SurvivorSet *set, const Snapshot *snapshot);
// For those of major collections, in order, at any later time. It sends the census if that is
// wanted.
void survivor_set_judge_all(SurvivorSet *set, const Snapshot *snapshot, bool is_wanted);

// How many objects a snapshot with Survivors lists.
size_t survivors_count(const Snapshot *snapshot);
