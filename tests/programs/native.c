// A C program that spends its seconds in native_leaf, under native_caller.
#include <stdlib.h>
#include <time.h>

static volatile unsigned sink;

__attribute__((noinline)) static void native_leaf(void) {
    for (unsigned i = 0; i < 1000000; i++)
        sink += i;
}

__attribute__((noinline)) static void native_caller(double seconds) {
    while ((double)clock() < seconds * CLOCKS_PER_SEC)
        native_leaf();
}

int main(int count, char **arguments) {
    native_caller(strtod(arguments[1], NULL));
    return 0;
}
