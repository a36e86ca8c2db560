// Records how much a process uses of its descriptors and of its cgroup's memory: see TOPIC_USAGE.
#pragma once

#include "events/emitter.h"

void usage_poll(TrackedProcess *tracked, const Emitter *emitter);
