// Makes many small reads of a live process cheap. It shows each page as it first saw it.
#pragma once

#include "base/memory.h"

typedef struct PageCache PageCache;

PageCache *page_cache_create(Memory source);
void page_cache_destroy(PageCache *cache);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PageCache, page_cache_destroy)

Memory page_cache_memory(PageCache *cache);
void page_cache_forget(PageCache *cache);
