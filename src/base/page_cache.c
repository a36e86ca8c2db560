#include "base/page_cache.h"

#define PAGE_BYTES (4 * KIB)
#define SLOTS 64

struct PageCache {
    Memory source;
    uint64_t addresses[SLOTS]; // 0 for an empty slot
    uint8_t pages[SLOTS][PAGE_BYTES];
};

PageCache *page_cache_create(Memory source) {
    PageCache *cache = g_new(PageCache, 1);
    cache->source = source;
    page_cache_forget(cache);
    return cache;
}

void page_cache_destroy(PageCache *cache) {
    g_free(cache);
}

void page_cache_forget(PageCache *cache) {
    memset(cache->addresses, 0, sizeof cache->addresses);
}

static bool read_cached(void *context, uint64_t address, void *out, size_t size) {
    PageCache *cache = context;
    uint64_t page = address - address % PAGE_BYTES;
    if (page == 0 || size > PAGE_BYTES - address % PAGE_BYTES)
        return memory_read(&cache->source, address, out, size);
    // The heap's block descriptors are in the first four pages of each megabyte, so those must not
    // all fall into the same four slots.
    size_t slot = (page / PAGE_BYTES + 4 * (page / MIB)) % SLOTS;
    if (cache->addresses[slot] != page)
        cache->addresses[slot] =
            memory_read(&cache->source, page, cache->pages[slot], PAGE_BYTES) ? page : 0;
    if (cache->addresses[slot])
        memcpy(out, cache->pages[slot] + address % PAGE_BYTES, size);
    return cache->addresses[slot];
}

Memory page_cache_memory(PageCache *cache) {
    return (Memory){read_cached, cache};
}
