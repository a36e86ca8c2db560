// The user behind sudo, who owns our output and as whom launched commands run.
#pragma once

#include "base/base.h"

#include <sys/types.h>

typedef struct {
    uid_t uid;
    gid_t gid;
} Invoker;

// False unless we run as root on behalf of another user.
bool invoker_find(Invoker *out);
// The user's name and home directory, or NULL if the user has no account.
char *invoker_name(Invoker invoker, char **home);
// Of gid_t. `name` may be NULL.
GArray *invoker_groups(Invoker invoker, const char *name);
