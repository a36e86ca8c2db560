// Names recovered for a stripped binary: symbols, and the modules of stretches of code.
// They are always passed around in the form in which they are cached.
#pragma once

#include "base/text.h"
#include "binary/functions.h"
#include "binary/symbols.h"

typedef struct NameList NameList;

NameList *name_list_create(void);
void name_list_destroy(NameList *list);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NameList, name_list_destroy)

// The symbol's name must last until the list is encoded.
void name_list_add_symbol(NameList *list, Symbol symbol);
// Adds those of `symbols` that lie where the list has none yet.
void name_list_fill_gaps(NameList *list, const GArray *symbols);
// `unit` is NULL for the main one.
void name_list_add_module(NameList *list, Extent code, const char *unit, const char *module,
                          bool is_guess);
// `sources` identifies the archives that the names came from.
GBytes *name_list_encode(NameList *list, uint64_t sources);

typedef struct {
    Extent code;
    const char *unit; // "" for the main one
    const char *module;
} ModuleSpan;

typedef struct {
    GBytes *encoded;
    uint64_t sources;
    GArray *symbols;
    GArray *modules; // of ModuleSpan, sorted; likewise below
    GArray *guesses;
} RecoveredNames;

// NULL if the bytes are damaged.
RecoveredNames *recovered_names_decode(GBytes *encoded);
void recovered_names_destroy(RecoveredNames *names);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RecoveredNames, recovered_names_destroy)
