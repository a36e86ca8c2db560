// The types that `-e exceptions:TYPES` chooses: A+B for only those, and -A-B for all but those.
#pragma once

#include "base/base.h"

typedef struct TypeFilter TypeFilter;

// `types` may be NULL, for all.
TypeFilter *type_filter_create(const char *types);
void type_filter_destroy(TypeFilter *filter);

// `type` must be interned or constant.
bool type_filter_admits(TypeFilter *filter, const char *type);
// A sentence, if a name has matched nothing while other types were thrown; else NULL.
char *type_filter_describe_unmatched(const TypeFilter *filter);
