// Adds up the time of each function that may be overloaded, and how much of that is overhead.
#pragma once

#include "profile/sample.h"

typedef struct {
    Frame frame; // with its owner's name
    uint64_t samples;
    uint64_t time;
    uint64_t overhead; // the time in unknown calls, dictionaries and the monad's methods
} Overloaded;

// Of Overloaded.
GHashTable *overloaded_functions_create(void);
void overloaded_functions_add(GHashTable *functions, const Sample *sample);
