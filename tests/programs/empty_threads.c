// Does nothing but start threads.
#include <pthread.h>

static void *nothing(void *argument) {
    return argument;
}

int main(void) {
    for (int round = 0; round < 30000; round++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, nothing, NULL) != 0)
            return 1;
        pthread_join(thread, NULL);
    }
    return 0;
}
