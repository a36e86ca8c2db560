// What the `waits_for` of a wall sample says of its thread's part in a lock or a transaction. The
// numbers and the packing are part of the recording format: from the low bits up, 3 for the role,
// 2 for the holder, 19 for the queue's length and 24 for the lock.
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
    uint32_t queue; // how many threads wait for the lock
    uint32_t lock;  // a hash of its address, which a collection may change
} LockTag;

static inline uint64_t lock_tag_pack(LockTag tag) {
    return (uint64_t)tag.role | (uint64_t)tag.holding << 3 |
           (uint64_t)MIN(tag.queue, 0x7ffff) << 5 | (uint64_t)(tag.lock & 0xffffff) << 24;
}

static inline LockTag lock_tag_unpack(uint64_t packed) {
    return (LockTag){(LockRole)(packed & 7), (LockHolding)(packed >> 3 & 3), packed >> 5 & 0x7ffff,
                     packed >> 24 & 0xffffff};
}
