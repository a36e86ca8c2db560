// The objects of one process that one event follows through collections. See object_following.h.
#pragma once

#include <linux/types.h>

enum {
    MAX_OBJECT_TABLES = 32,
    MAX_FOLLOWED_OBJECTS = 16384,
    // Each costs a collection of its generation up to half a microsecond. With more than this, only
    // every second one is followed on, and counts twice.
    MOST_SURVIVORS = MAX_FOLLOWED_OBJECTS / 2,
    // A tag is an object's number, and in these low bits how often its like have been halved.
    HALVING_BITS = 5,
};

typedef enum {
    FOLLOWING_GOES_ON,
    ENDED_BY_COMPACTION,
    ENDED_BY_NONMOVING,
    ENDED_BY_MISSED_COLLECTION,
} FollowingEnd;

typedef struct {
    __u32 pid;
    __u32 trigger;
} ObjectTableKey;

typedef struct {
    __u64 address;
    __u64 tag;
} FollowedEntry;

typedef struct {
    // User space sets these, and leaves the rest zero.
    __u64 generations;
    __u64 generation_bytes;
    __u64 generation_count;
    __u64 pinned_offset; // in a Capability
    __u64 salt;          // so that each recording keeps other objects when it halves them

    __u64 last_number;
    __u64 told_number;   // the last that user space knows the fate of
    __u64 listed_number; // the last at the time when it was told of all that are alive
    __u64 collections;   // the runtime's count, as the next collection should find it
    __u64 has_seen_collection;
    __u64 halvings;
    __u64 most_halvings; // that any object has had to outlast
    __u64 end;           // a FollowingEnd
    __u64 is_major;
    // The entries of the oldest generation come first. Threads that allocate only ever raise
    // `count`, which may pass the limit, and none of them runs during a collection.
    __u64 old_count;
    __u64 count;
    __u64 first_judged; // by the latest collection
    __u64 kept;
    __u64 has_news;
    FollowedEntry entries[MAX_FOLLOWED_OBJECTS];
} ObjectTable;
