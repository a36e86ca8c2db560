// Finding the separate debug files of a binary. The binary gives their paths, so they are opened
// with care, and used only if they prove that they belong.
#pragma once

#include "binary/binary.h"

// Looks by build id and by debug link, under the target's `root` and under ours, for the binary
// at `path`. Returns NULL unless a file's build id or checksum fits. Whichever of the two has
// DWARF is also given its alternate file.
Binary *debug_file_find(Binary *binary, int root, const char *path);
// The file that .gnu_debugaltlink names, in a binary or debug file at `path`; or NULL.
Binary *debug_file_find_alternate(const Binary *binary, int root, const char *path);
