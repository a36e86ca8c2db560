// A library for dlopen, with a mangled name and an inlined function.
namespace plugin {

static inline __attribute__((always_inline)) int inlined_step(int seed, int i) {
    return (seed * 31 + i) % 1000003;
}

template <typename Number> __attribute__((noinline)) Number churn(Number seed) {
    for (int i = 0; i < 1000000; i++)
        seed = inlined_step(seed, i);
    return seed;
}

} // namespace plugin

extern "C" int plugin_work(int seed) {
    return plugin::churn(seed) + 1;
}
