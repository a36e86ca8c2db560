// One thing that is wrong with a program, and what to change.
#pragma once

typedef struct {
    const char *id; // such as "idle-gc"
    char *problem;  // sentences that say what is wrong, with the figures that show it
    char *remedy;
    double cost; // the share of the time or of the memory that it takes; above 1 if it is fatal
} Finding;
