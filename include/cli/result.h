// Writes what a command has made to the file that the user chose.
#pragma once

#include "export/formats.h"
#include "names/recovery/name_search.h"

// Keeps any output from replacing the files given with --symbols.
void result_protect_symbols(const SymbolSources *symbols);

// Calls `write` with a stream to `path`, or to standard output if that is NULL. An existing file
// is replaced only once all has been written, and never if this run has read it.
bool result_write(const char *path, bool is_binary,
                  bool (*write)(void *context, FILE *out, GError **error), void *context,
                  GError **error);
bool result_export(const Source *source, const Format *format, const ExportOptions *options,
                   const char *path, GError **error);
