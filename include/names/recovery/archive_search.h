// Finds the static libraries that a binary may have been linked from.
#pragma once

#include "base/base.h"

typedef struct {
    int root;
    char *path;
    bool is_targets; // in the target's root or its owner's home, and so opened with the owner's
                     // rights
} FoundFile;

typedef struct {
    const char *version; // of GHC; either may be NULL
    const char *way;
    GHashTable *units;        // that the binary mentions
    int root;                 // the target's
    uid_t owner;              // of the binary, in whose home to look as well
    const char *const *given; // files and directories, up to a NULL
    bool only_given;
} ArchiveQuery;

// Of FoundFile.
GArray *archive_search(const ArchiveQuery *query);
// Every regular file at or under `path`, as FoundFile, that `accepts` takes by its name.
void files_under(int root, const char *path, bool (*accepts)(const void *context, const char *name),
                 const void *context, GArray *files);
GArray *found_files_create(void);
