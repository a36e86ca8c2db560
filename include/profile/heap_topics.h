// The metrics that come with each census of the heap. docs/heap.md says what they mean.
#pragma once

#include "profile/event_traits.h"

#define HEAP_TOPIC "heap"
#define HEAP_THREADS_TOPIC "heap.threads"
#define HEAP_BANDS_TOPIC "heap.bands"
#define HEAP_OBJECTS_TOPIC "heap.objects"
#define HEAP_HT_TOPIC "heap.hT"
#define HEAP_HI_TOPIC "heap.hi"

// The band, or the frame, that stands for many small ones.
#define HEAP_OTHER "[other]"

// A step of a path that names a constructor's field: then its number and "]".
#define HEAP_FIELD_PREFIX "[field "

// The rows of HEAP_TOPIC.
#define HEAP_LIVE "live_bytes"
#define HEAP_OBJECTS "objects"
#define HEAP_PAUSE "pause_nanoseconds"
#define HEAP_LONGEST_PAUSE "longest_pause_nanoseconds"
#define HEAP_STOPS "stops"
#define HEAP_SHORT_PAUSE "short_pause"
#define HEAP_UNFOLLOWED "unfollowed"
#define HEAP_MAY_BE_SHORT "may_be_short"
#define HEAP_RESIDENT "resident_bytes"
#define HEAP_NURSERY "nursery_bytes"
#define HEAP_GARBAGE "garbage_bytes"
#define HEAP_PINNED_WASTE "pinned_waste_bytes"
#define HEAP_FREE "free_bytes"
#define HEAP_GIVEN_BACK "given_back_bytes"
#define HEAP_FOREIGN "foreign_bytes"
#define HEAP_FILES "file_bytes"
#define HEAP_PINNED_LIVE "pinned_live_bytes"
#define HEAP_PINNED_AS_PROFILED "pinned_as_profiled_bytes"
#define HEAP_SLICED_BUFFERS "sliced_buffer_bytes"
#define HEAP_SLICED_USED "sliced_used_bytes"
#define HEAP_STACKS "stack_bytes"
#define HEAP_IN_REGISTERS "in_registers_bytes"
#define HEAP_CALL_STACKS "call_stack_bytes"
#define HEAP_LIVE_FINALIZERS "live_finalizers"
#define HEAP_PENDING_FINALIZERS "pending_finalizers"
#define HEAP_PENDING_FINALIZER_BYTES "pending_finalizer_bytes"
#define HEAP_DEADLOCKED "deadlocked_bytes"

// Rows of HEAP_THREADS_TOPIC, beside the states of threads.
#define HEAP_DEADLOCKED_THREADS "deadlocked"
#define HEAP_FINISHED_THREADS "finished"
