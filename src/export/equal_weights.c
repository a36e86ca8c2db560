#include "export/equal_weights.h"

#include "profile/resampler.h"

typedef struct {
    double mean;
    StackConsumer consumer;
    Resampler resampler;
} Replay;

double source_mean_weight(const Source *source) {
    SampleCounts counts = source_counts(source);
    return counts.kept ? (double)counts.weight / (double)counts.kept : 0;
}

static void pass_copies(void *context, const Sample *sample, const ShownStack *stack,
                        size_t root_count) {
    Replay *replay = context;
    Sample copy = *sample;
    copy.weight = (uint64_t)MIN(replay->mean + 0.5, 0x1p63);
    for (uint64_t n = resampler_copies(&replay->resampler, sample->weight, replay->mean); n > 0;
         n--)
        replay->consumer.take(replay->consumer.context, &copy, stack, root_count);
}

void source_replay_equally(const Source *source, double mean, StackConsumer consumer) {
    source_replay(source, (StackConsumer){&(Replay){mean, consumer}, pass_copies});
}
