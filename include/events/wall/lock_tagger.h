// Works out each thread's part in the locks and transactions of one listing.
#pragma once

#include "base/page_cache.h"
#include "profile/lock_tag.h"
#include "rts/live/wait_queues.h"

typedef struct LockTagger LockTagger;

LockTagger *lock_tagger_create(void);
void lock_tagger_destroy(LockTagger *tagger);

// Takes a new listing, of HaskellThread.
void lock_tagger_update(LockTagger *tagger, const Runtime *runtime, const Memory *memory,
                        const GArray *threads);
bool lock_tagger_is_holder(const LockTagger *tagger, const HaskellThread *thread);
// The lock that the thread holds, if others wait for it.
LockTag lock_tagger_held(const LockTagger *tagger, const HaskellThread *thread);
// What it waits for, or else what it holds.
LockTag lock_tagger_tag(const LockTagger *tagger, const HaskellThread *thread);
// The transaction that a running thread is in, if any.
LockTag lock_tagger_transaction(const Runtime *runtime, PageCache *cache,
                                const HaskellThread *thread);
