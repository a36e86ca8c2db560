#include "analysis/source.h"

void source_clear(Source *source) {
    g_clear_pointer(&source->selector, selector_destroy);
    g_clear_pointer(&source->recording, recording_destroy);
}

void source_replay(const Source *source, StackConsumer consumer) {
    Sink sink = selector_sink(source->selector, consumer);
    recording_replay(source->recording, &sink);
}

static void add_to_tree(void *tree, const Sample *sample, const ShownStack *stack,
                        size_t root_count) {
    call_tree_add(tree, stack->frames, stack->depth, sample->weight);
}

CallTree *source_tree(const Source *source, MergeRule rule) {
    CallTree *tree = call_tree_create(rule);
    source_replay(source, (StackConsumer){tree, add_to_tree});
    call_tree_finish(tree, BY_NAME);
    return tree;
}

uint64_t source_duration(const Source *source) {
    return selector_duration(source->selector, source->recording->duration);
}
