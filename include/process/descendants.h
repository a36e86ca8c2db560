// The processes that others have started, as /proc shows them now.
#pragma once

#include "base/base.h"

#include <sys/types.h>

// Of pid_t, parents before their children: all below `roots` that process_may_be_followed.
GArray *process_descendants(const pid_t *roots, size_t root_count);
// False for one that has exited or is closed to us, and for ghc-spy and its helpers, which lie
// below the target when that is the user's shell.
bool process_may_be_followed(pid_t pid);
// 0 if it is gone.
pid_t process_parent(pid_t pid);
