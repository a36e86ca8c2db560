#include "capture/target.h"

#include "base/clock.h"

#include <linux/perf_event.h>
#include <math.h>

#define LOCK_STEP_SHIFT 0.99

static const Event events[] = {
    {"cpu", EVENT_CPU, UNIT_NANOSECONDS, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK},
    {"wall", EVENT_WALL, UNIT_NANOSECONDS, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK},
    {"alloc", EVENT_ALLOCATION, UNIT_BYTES, PERF_TYPE_BREAKPOINT, 0},
    {"cycles", EVENT_COUNTER, UNIT_EVENTS, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", EVENT_COUNTER, UNIT_EVENTS, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"cache-misses", EVENT_COUNTER, UNIT_EVENTS, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    {"branch-misses", EVENT_COUNTER, UNIT_EVENTS, PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
    {"page-faults", EVENT_COUNTER, UNIT_EVENTS, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"context-switches", EVENT_COUNTER, UNIT_EVENTS, PERF_TYPE_SOFTWARE,
     PERF_COUNT_SW_CONTEXT_SWITCHES},
};

const Event *event_find(const char *name, GError **error) {
    g_autoptr(GString) known = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(events); i++) {
        if (strcmp(events[i].name, name) == 0)
            return &events[i];
        g_string_append_printf(known, "%s%s", i ? ", " : "", events[i].name);
    }
    fail_as(error, ERROR_USAGE, "there is no event '%s'; choose one of %s", name, known->str);
    return NULL;
}

// Kernels tick at 100, 250, 300 or 1000 Hz, and GHC's runtime at 100.
static bool locks_step(double frequency) {
    return fmod(1000, frequency) == 0 || fmod(300, frequency) == 0 || fmod(frequency, 50) == 0;
}

uint64_t sampling_period(double frequency) {
    return (uint64_t)llround((double)SECOND /
                             (locks_step(frequency) ? frequency * LOCK_STEP_SHIFT : frequency));
}
