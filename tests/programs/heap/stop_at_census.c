// Stops the program at the very instant of a census of +RTS -h, once the file "built" exists. The
// runtime flushes its .hp file at the end of each census, before any Haskell code runs again.
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

// The first few may start finalizers, whose threads +RTS -h does not count until they are older.
#define SETTLING_CENSUSES 4

int fflush(FILE *stream) {
    static int censuses;
    int result = fflush_unlocked(stream);
    if (stream && stream != stdout && stream != stderr && access("built", F_OK) == 0 &&
        ++censuses % SETTLING_CENSUSES == 0)
        raise(SIGSTOP);
    return result;
}
