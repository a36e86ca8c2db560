// Where -e live places its probes.
#pragma once

#include "events/probe_points.h"

// The one in the collector, and with -e live:NAME those where such objects are built.
PointFinder live_find_points;
