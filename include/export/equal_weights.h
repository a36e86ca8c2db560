// Samples for the formats that have no weights, whose readers count every sample as one.
#pragma once

#include "analysis/query/source.h"

double source_mean_weight(const Source *source);
// As source_replay, but heavy samples come several times and light ones only now and then, so that
// each stands for `mean` and has that weight. Their number stays the same.
void source_replay_equally(const Source *source, double mean, StackConsumer consumer);
