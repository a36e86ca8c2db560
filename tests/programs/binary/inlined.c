// Spins in a function that only DWARF can name, for as many seconds of CPU time as it is told.
#include <stdlib.h>
#include <time.h>

static inline __attribute__((always_inline)) void only_in_dwarf(void) {
    for (volatile int i = 0; i < 1000000; i++)
        continue;
}

__attribute__((noinline)) void honest_spinner(void) {
    only_in_dwarf();
}

int main(int count, char **arguments) {
    while ((double)clock() / CLOCKS_PER_SEC < atof(arguments[1]))
        honest_spinner();
    return 0;
}
