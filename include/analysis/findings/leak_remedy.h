// What to do about a leak, which follows from the root that holds it and from its shape.
#pragma once

#include "analysis/heap/heap_history.h"

bool band_is_thunk(const BandTrend *band);
// Whether it has many more threads than at first, so that no one stack need have grown.
bool leak_has_more_threads(const HeapTrend *trend);
// The band that tells most of the leak. It is the fastest, unless that only hangs from a stack that
// grows.
const BandTrend *leak_band(const HeapTrend *trend);
// NULL if nothing says who holds the band.
const char *leak_remedy(const HeapTrend *trend, const BandTrend *band);
