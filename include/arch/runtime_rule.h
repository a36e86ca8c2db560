// One way to know a function of a stripped runtime; see rts/files/runtime_names.c. Sizes and
// constants are among the clues, so each CPU has rules of its own.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define MAX_RULE_CLUES 6

typedef struct {
    const char *name;
    // How many functions may have these clues. A threaded runtime has the collector twice.
    size_t copies;
    bool has_spare; // whether the rest of the clues still suffice if any one is missing
    const char *clues[MAX_RULE_CLUES];
} RuntimeRule;
