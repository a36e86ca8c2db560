// The C side of Calls.hs.
#include "arch/cpu.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <time.h>
#include <unistd.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

// Overwrites the registers in which Haskell keeps its stack pointer and its capability.
__attribute__((noinline)) static int c_inner(int seed) {
    for (int i = 0; i < 20000; i++) {
        CLOBBER_STG_REGISTERS();
        seed = (seed * 31 + i) % 1000003;
    }
    return seed;
}

// Points to itself, as an empty list of malloc's does, and so must not pass for the runtime's Task.
static void *ring[8] = {ring, ring, ring, ring, ring, ring, ring, ring};
static __thread void *volatile own_ring;

int c_outer(double seconds) {
    int seed = 1;
    own_ring = (void *)ring;
    for (double deadline = now() + seconds; now() < deadline;)
        seed = c_inner(seed);
    return seed;
}

int c_calls_back(void (*callback)(void)) {
    callback();
    return 1;
}

int c_reads_zeros(void) {
    static char buffer[1 << 20];
    int fd = open("/dev/zero", O_RDONLY);
    ssize_t size = read(fd, buffer, sizeof buffer);
    close(fd);
    return size > 0;
}

int c_runs_plugin(const char *path) {
    int (*work)(int) = (int (*)(int))dlsym(dlopen(path, RTLD_NOW), "plugin_work");
    return work(1) + 1;
}
