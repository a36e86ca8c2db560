// A C program that spends its time in Library.hs: 75% for one caller, and 25% for another.
#include <time.h>

void hs_init(int *count, char ***arguments);
void hs_exit(void);
int library_work(int rounds);

__attribute__((noinline)) int serve_request(int rounds) {
    return library_work(3 * rounds) + 1;
}

__attribute__((noinline)) int run_timer(int rounds) {
    return library_work(rounds) + 2;
}

int main(int count, char **arguments) {
    hs_init(&count, &arguments);
    // Rounds differ in length, to stay out of step with the sampling timer.
    for (int seed = 0; clock() < CLOCKS_PER_SEC; seed = (seed * 1237 + 1) % 40001) {
        serve_request(60000 + seed);
        run_timer(60000 + seed);
    }
    hs_exit();
    return 0;
}
