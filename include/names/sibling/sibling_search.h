// Finds a file's sibling among those that were given with --symbols.
#pragma once

#include "names/recovery/symbol_sources.h"
#include "names/sibling/sibling.h"

// Why each file that was tried as a sibling was refused, by its path: "" if it was accepted.
typedef GHashTable SiblingVerdicts;

SiblingVerdicts *sibling_verdicts_create(void);
// A refusal does not replace an acceptance. Takes over `verdict`.
void sibling_verdicts_add(SiblingVerdicts *verdicts, const char *path, char *verdict);
// Tells the user of each refusal, unless a file was accepted. Returns whether any file was tried.
bool sibling_verdicts_tell(SiblingVerdicts *verdicts);
// Fails if a file that was given by name neither has one of the build ids nor was accepted.
bool sibling_verdicts_check(SiblingVerdicts *verdicts, const SymbolSources *sources,
                            GHashTable *build_ids, GError **error);

// The paths of the given files that GHC built and that might be builds of the file called `name`:
// those given by name, and those called `name` in a directory.
GPtrArray *sibling_candidates(const SymbolSources *sources, const char *name, const char *build_id);

// The first candidate that is the same revision as `original`, or NULL. Safe on any thread, given
// an `original` of its own.
Sibling *sibling_find(const SymbolSources *sources, const CodeIndex *original, const char *name,
                      SiblingVerdicts *verdicts);

// Before sampling: fails unless each file that was given by name belongs to one of `images`.
bool symbol_sources_check_images(const SymbolSources *sources, const GPtrArray *images,
                                 GError **error);
