// Gives the BPF program a table in which to follow one process's objects: see object_following.h.
#pragma once

#include "capture/sampler.h"
#include "rts/live/runtime.h"

#include "object_table.h"

// False if all are in use. A table that the key had before is replaced.
bool object_table_open(const Sampler *sampler, ObjectTableKey key, const Runtime *runtime);
void object_table_close(const Sampler *sampler, ObjectTableKey key);
