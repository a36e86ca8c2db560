// Helpers over Jansson.
#pragma once

#include "profile/frame.h"

#include <jansson.h>
#include <stdio.h>

// null for NULL.
json_t *json_text(const char *text);
json_t *json_texts(const GPtrArray *texts);
json_t *json_count(uint64_t count);
// Its name, kind, quality, module, package, symbol, file and line.
json_t *json_frame(const Frame *frame);
// Takes over `value`. Only ASCII is written, so no terminal can be upset by it.
void json_write(json_t *value, FILE *out, bool is_indented);
