// What fills the collector's row of a report.
#pragma once

#include "profile/summary.h"

#include <jansson.h>

// Prints nothing if the collector has little of the total, or nothing is known of its work.
void collector_print(const Summary *summary, WeightUnit unit, size_t limit);
json_t *collector_json(const Summary *summary);
