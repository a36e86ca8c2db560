// Finding the separate debug file of a stripped binary.
#pragma once

#include "binary/binary.h"

// Looks by build id and by debug link, under the target's `root` and under ours, for the binary
// at `path`. Returns NULL unless a file's build id or checksum proves that it belongs.
Binary *debug_file_find(Binary *binary, int root, const char *path);
