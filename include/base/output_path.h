// Follows the path of an output one component at a time, so that each symbolic link can be
// checked. Otherwise another user could plant a link, and have root write where it points.
#pragma once

#include "base/base.h"

#include <sys/stat.h>

typedef struct {
    int directory;
    char *name;         // the current component, within `directory`
    GString *rest;      // the components after it
    struct stat status; // of `name`; all zero if it does not exist
    bool foreign_link;  // the walk stopped at a link of a user whom we do not trust
} PathWalk;

// Stops at the last component. On failure errno says why. Either way, `out` must be cleared.
bool path_walk(const char *path, PathWalk *out);
void path_walk_clear(PathWalk *walk);
