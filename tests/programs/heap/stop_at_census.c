// Stops the program at the very instant of a census of +RTS -h, once the file "built" exists. The
// runtime flushes its .hp file at the end of each census, before any Haskell code runs again.
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int fflush(FILE *stream) {
    int result = fflush_unlocked(stream);
    if (stream && stream != stdout && stream != stderr && access("built", F_OK) == 0)
        raise(SIGSTOP);
    return result;
}
