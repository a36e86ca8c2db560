// What the collector does with its target before sampling starts.
#pragma once

#include "code/image_cache.h"
#include "collector/options.h"

// Fails unless the chosen processes can be profiled, and the files of --symbols are of use to them.
bool target_check(const CollectorOptions *options, ImageCache *images, GError **error);
Text target_describe(const CollectorOptions *options);
