#include "capture/target.h"

#include "base/clock.h"

#include <math.h>
#include <unistd.h>

#define LOCK_STEP_SHIFT 0.99

const Trigger *trigger_find(const SamplerOptions *options, TriggerKind kind) {
    for (uint32_t i = 0; i < options->trigger_count; i++) {
        if (options->triggers[i].kind == kind)
            return &options->triggers[i];
    }
    return NULL;
}

// The BPF program needs room for one such stack on every CPU, so on a large machine it is less.
size_t usual_max_stack(void) {
    size_t share = 64 * MIB / (size_t)MAX(sysconf(_SC_NPROCESSORS_ONLN), 1) / DEFAULT_MAX_STACK *
                   DEFAULT_MAX_STACK;
    return CLAMP(share, DEFAULT_MAX_STACK, 4 * MIB);
}

// Kernels tick at 100, 250, 300 or 1000 Hz, and GHC's runtime at 100.
static bool locks_step(double frequency) {
    return fmod(1000, frequency) == 0 || fmod(300, frequency) == 0 || fmod(frequency, 50) == 0;
}

uint64_t sampling_period(double frequency) {
    return (uint64_t)llround((double)SECOND /
                             (locks_step(frequency) ? frequency * LOCK_STEP_SHIFT : frequency));
}
