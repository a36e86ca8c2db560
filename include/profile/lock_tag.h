// What the `waits_for` of a wall sample says of its thread's part in a lock or a transaction. The
// numbers and the packing are part of the recording format: from the low bits up, 3 for the role,
// 2 for how well the holder is known, 19 for the queue's length, 24 for the lock, and the two
// flags.
#pragma once

#include "base/base.h"

typedef enum {
    LOCK_ROLE_NONE,
    LOCK_ROLE_WAITS,
    LOCK_ROLE_HOLDS,
    LOCK_ROLE_IN_TRANSACTION,
    LOCK_ROLE_IN_DOOMED_TRANSACTION, // a TVar that it has read has changed, so it will restart
    LOCK_ROLE_IDLE_MANAGER,
} LockRole;

typedef enum { HELD_BY_UNKNOWN, HELD_PERHAPS, HELD_SURELY } LockHolding;

typedef struct {
    LockRole role;
    LockHolding holding;
    uint32_t queue;    // how many threads wait for the lock
    uint32_t lock;     // a hash of its address, which a collection may change
    bool holder_waits; // for another lock, or for what the runtime does with an MVar
    bool is_passed_on; // another thread held it at the listing before
} LockTag;

static inline uint64_t lock_tag_pack(LockTag tag) {
    return (uint64_t)tag.role | (uint64_t)tag.holding << 3 |
           (uint64_t)MIN(tag.queue, 0x7ffff) << 5 | (uint64_t)(tag.lock & 0xffffff) << 24 |
           (uint64_t)tag.holder_waits << 48 | (uint64_t)tag.is_passed_on << 49;
}

static inline LockTag lock_tag_unpack(uint64_t packed) {
    return (LockTag){(LockRole)(packed & 7), (LockHolding)(packed >> 3 & 3),
                     packed >> 5 & 0x7ffff,  packed >> 24 & 0xffffff,
                     packed >> 48 & 1,       packed >> 49 & 1};
}
