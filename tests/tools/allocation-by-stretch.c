// For each stretch between two readings of the runtime's figures, prints by how many percent the
// samples of the first event differ from the bytes that the runtime counted.
#include "eventlog/recording.h"

#include <math.h>
#include <stdio.h>

typedef struct {
    const RuntimeFigures *from;
    double bytes;
} Stretch;

static void add(void *context, const Sample *sample) {
    Stretch *stretch = context;
    if (sample->time >= stretch->from[0].time && sample->time < stretch->from[1].time)
        stretch->bytes += (double)sample->weight;
}

int main(int count, char **arguments) {
    g_autoptr(Recording) recording = count == 2 ? recording_open(arguments[1], NULL) : NULL;
    for (guint i = 1; recording && i + 2 < recording->figures->len; i++) {
        Stretch stretch = {&g_array_index(recording->figures, RuntimeFigures, i)};
        recording_replay(recording, 0, &(Sink){&stretch, add});
        uint64_t counted = stretch.from[1].values[FIGURE_ALLOCATED_BYTES] -
                           stretch.from[0].values[FIGURE_ALLOCATED_BYTES];
        printf("%.2f\n", fabs(100 * stretch.bytes / (double)counted - 100));
    }
    return !recording;
}
