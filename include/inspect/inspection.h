// What can be known about a Haskell binary or process, and how to get better names for it.
#pragma once

#include "inspect/inspection_result.h"
#include "names/recovery/symbol_sources.h"

#include <sys/types.h>

Inspection *inspect_file(const char *path, const SymbolSources *sources, GError **error);
Inspection *inspect_process(pid_t pid, const SymbolSources *sources, GError **error);
void inspection_destroy(Inspection *inspection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Inspection, inspection_destroy)
