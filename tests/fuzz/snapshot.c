#include "../fixtures/thread.h"
#include "fuzzer.h"

#include "events/sample_builder.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static FakeThread thread;
    static SampleBuilder builder;
    static const SymbolSources sources;
    if (!thread.map) {
        thread = fake_thread(0, 2, 0);
        builder.symbolizer = symbolizer_create(&sources);
    }
    if (size < sizeof(Snapshot))
        return 0;
    g_autofree Snapshot *snapshot = g_memdup2(data, size);
    snapshot->size = (uint32_t)size;
    snapshot->saved_chunks = 0; // a pointer of our own
    if (snapshot_region(snapshot, REGION_KernelFrames).bytes.data)
        return 0; // they are the kernel's own, and each would be remembered
    Sample sample = sample_builder_build(&builder, snapshot, thread.map, fake_memory(&thread));
    g_assert(sample.depth > 0);

    return 0;
}
