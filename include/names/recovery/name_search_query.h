// The binary whose names are searched for, and where it lives.
#pragma once

#include "binary/binary.h"

typedef struct {
    Binary *binary;
    const char *version; // of GHC; NULL unless it is a Haskell file
    const char *way;     // NULL unless the runtime is in it
    int root;
    uid_t owner;
} NameQuery;
