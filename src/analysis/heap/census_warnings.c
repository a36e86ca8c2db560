#include "analysis/heap/census_warnings.h"

#include "profile/amounts.h"
#include "profile/heap_topics.h"

#define NOTABLE_BYTES (1000 * UINT64_C(1000))
#define NOTABLE_SHARE 10
#define NOTABLE_THREADS 1000
#define DEEP_STACK_BYTES (64 * KIB) // for each thread: two of the runtime's chunks

static bool is_notable(const MetricSet *figures, const char *name) {
    uint64_t bytes = metric_set_value(figures, name);
    return bytes >= NOTABLE_BYTES && bytes >= metric_set_value(figures, HEAP_LIVE) / NOTABLE_SHARE;
}

static Amount bytes_of(const MetricSet *figures, const char *name) {
    return spell_bytes(metric_set_value(figures, name));
}

GPtrArray *census_warnings(const MetricSet *figures, const MetricSet *threads) {
    GPtrArray *notes = notes_create();
    if (metric_set_value(figures, HEAP_MAY_BE_SHORT))
        notes_add(notes, "This census may be short: %s.",
                  or_empty(metric_set_text(figures, HEAP_MAY_BE_SHORT)));
    if (is_notable(figures, HEAP_IN_REGISTERS))
        notes_add(notes,
                  "Only the registers of running threads hold %s. A register can be stale, so take "
                  "another census to be sure of that much.",
                  bytes_of(figures, HEAP_IN_REGISTERS).text);
    if (is_notable(figures, HEAP_SLICED_BUFFERS))
        notes_add(notes,
                  "Slices of %s keep %s of buffers alive; make a copy of a ByteString or Text that "
                  "you keep.",
                  bytes_of(figures, HEAP_SLICED_USED).text,
                  bytes_of(figures, HEAP_SLICED_BUFFERS).text);
    if (is_notable(figures, HEAP_CALL_STACKS))
        notes_add(notes, "Call stacks take %s, as when a function with HasCallStack calls itself.",
                  bytes_of(figures, HEAP_CALL_STACKS).text);
    if (is_notable(figures, HEAP_PENDING_FINALIZER_BYTES) &&
        !metric_set_value(figures, HEAP_MAY_BE_SHORT))
        notes_add(notes,
                  "%s dead objects hold about %s outside the heap, until a collection runs their "
                  "finalizers.",
                  spell_count(metric_set_value(figures, HEAP_PENDING_FINALIZERS)).text,
                  bytes_of(figures, HEAP_PENDING_FINALIZER_BYTES).text);
    if (is_notable(figures, HEAP_GIVEN_BACK))
        notes_add(notes,
                  "%s is resident but was given back with MADV_FREE, and the kernel takes it when "
                  "it needs to. With +RTS --disable-delayed-os-memory-return it leaves at once.",
                  bytes_of(figures, HEAP_GIVEN_BACK).text);
    uint64_t pinned = metric_set_value(figures, HEAP_PINNED_LIVE);
    uint64_t waste = metric_set_value(figures, HEAP_PINNED_WASTE);
    if (is_notable(figures, HEAP_PINNED_WASTE) && waste > pinned)
        notes_add(
            notes,
            "Pinned data of %s holds %s of blocks; keep small ByteStrings as ShortByteString.",
            spell_bytes(pinned).text, spell_bytes(pinned + waste).text);
    uint64_t deadlocked = metric_set_value(threads, HEAP_DEADLOCKED_THREADS);
    uint64_t finished = metric_set_value(threads, HEAP_FINISHED_THREADS);
    uint64_t unfinished = metric_set_sum(threads) - finished;
    if (deadlocked > 0)
        notes_add(notes, "%s deadlocked thread%s will keep %s until the next major collection.",
                  spell_count(deadlocked).text, plural(deadlocked),
                  bytes_of(figures, HEAP_DEADLOCKED).text);
    if (finished >= NOTABLE_THREADS)
        notes_add(notes,
                  "%s finished threads are still held; a ThreadId keeps its thread's memory.",
                  spell_count(finished).text);
    if (unfinished >= NOTABLE_THREADS && is_notable(figures, HEAP_STACKS))
        notes_add(notes, "%s threads have %s of stacks; 'ghc-spy dump' shows what they wait for.",
                  spell_count(unfinished).text, bytes_of(figures, HEAP_STACKS).text);
    else if (is_notable(figures, HEAP_STACKS) &&
             metric_set_value(figures, HEAP_STACKS) / (unfinished + finished + 1) >=
                 DEEP_STACK_BYTES)
        notes_add(notes,
                  "Stacks take %s, as in a deep recursion; 'ghc-spy dump' shows their frames.",
                  bytes_of(figures, HEAP_STACKS).text);
    return notes;
}
