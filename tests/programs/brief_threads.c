// Spends half of two seconds in its main thread, and half in threads that live about 5 ms.
#include <pthread.h>
#include <time.h>

static volatile unsigned sink;

static long own_microseconds(void) {
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * 1000000 + used.tv_nsec / 1000;
}

static void *work(void *microseconds) {
    long end = own_microseconds() + *(const long *)microseconds;
    while (own_microseconds() < end) {
        for (unsigned i = 0; i < 50000; i++)
            sink += i;
    }
    return NULL;
}

int main(void) {
    for (long round = 0; round < 200; round++) {
        long microseconds = 3000 + round * 1237 % 4000;
        pthread_t thread;
        work(&microseconds);
        if (pthread_create(&thread, NULL, work, &microseconds) != 0)
            return 1;
        pthread_join(thread, NULL);
    }
    return 0;
}
