// Opening a file on a file system that may have stopped answering, as NFS and FUSE can. No signal
// ends such a wait, so another thread opens the file, and is left behind if it takes too long.
#pragma once

#include "base/base.h"

// How long an open may take from now on. Until this is called, each is waited for.
void impatient_open_set_limit(uint64_t time);

// As open_regular_file, but past the limit it gives a notice and fails with ETIMEDOUT. Until that
// open has returned, so does any other of the same `group`, at once and in silence: one dead file
// system must not cost the limit for each of its files. The notice calls the file `name`.
int impatient_open(int root, const char *path, const char *group, const char *name);
