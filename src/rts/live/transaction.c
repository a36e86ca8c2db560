// A thread's `trec` is the record of its innermost transaction, which points to the one around it
// (`orElse` and `catchSTM` nest them) and to a list of chunks, latest first. Each entry of a chunk
// is a TVar, the value that was read from it, and the value to write. See StgTRecHeader in GHC's
// rts/include/rts/storage/Closures.h, and rts/STM.c.
#include "rts/live/transaction.h"

// The oldest entries come last. The runtime searches them all at each access, so a transaction with
// this many would take most of a minute.
#define MAX_CHUNKS 16384

enum { RECORD_ENCLOSING = 8, RECORD_CHUNK = 16, RECORD_TYPE = 51 };
enum { ENTRIES_PREVIOUS = 8, ENTRIES_COUNT = 16, ENTRIES_FIRST = 24, ENTRIES_TYPE = 54 };
enum { ENTRIES_IN_CHUNK = 16, ENTRY_EXPECTED = 8, VARIABLE_VALUE = 8, VARIABLE_TYPE = 41 };

// 0 if the pointer is the constructor that stands for none.
static uint64_t as_record(const ObjectReader *reader, uint64_t pointer) {
    return object_type(reader, pointer) == RECORD_TYPE ? pointer : 0;
}

static uint64_t record_of(const ObjectReader *reader, const HaskellThread *thread) {
    uint64_t offset = reader->runtime->file.layout.tso_capability + WORD;
    return as_record(reader, object_field(reader, thread->tso, offset));
}

// The threaded runtime adds a count of updates to each entry.
static uint64_t entry_offset(const ObjectReader *reader, uint64_t index) {
    return ENTRIES_FIRST + index * WORD * (reader->runtime->file.layout.is_threaded ? 4 : 3);
}

static uint64_t entry_count(const ObjectReader *reader, uint64_t chunk) {
    uint64_t count = object_field(reader, chunk, ENTRIES_COUNT);
    return object_type(reader, chunk) == ENTRIES_TYPE && count <= ENTRIES_IN_CHUNK ? count : 0;
}

bool transaction_is_open(const ObjectReader *reader, const HaskellThread *thread) {
    return record_of(reader, thread) != 0;
}

uint64_t transaction_last_variable(const ObjectReader *reader, const HaskellThread *thread) {
    uint64_t record = record_of(reader, thread);
    uint64_t chunk = record ? object_field(reader, record, RECORD_CHUNK) : 0;
    uint64_t count = chunk ? entry_count(reader, chunk) : 0;
    uint64_t variable = count ? object_field(reader, chunk, entry_offset(reader, count - 1)) : 0;
    return variable && object_type(reader, variable) == VARIABLE_TYPE ? variable : 0;
}

// A transaction that is committing puts its own record in each TVar, as a lock. An entry is
// counted before it is filled in, so the very latest may be one that an earlier transaction left.
static bool has_stale_entry(const ObjectReader *reader, uint64_t record, uint64_t chunk,
                            bool may_grow) {
    uint64_t count = entry_count(reader, chunk);
    for (uint64_t i = count - (may_grow && count > 1); i-- > 0;) {
        uint64_t variable = object_field(reader, chunk, entry_offset(reader, i));
        uint64_t expected = object_field(reader, chunk, entry_offset(reader, i) + ENTRY_EXPECTED);
        uint64_t value = object_field(reader, variable, VARIABLE_VALUE);
        if (value != expected && value != record && object_type(reader, variable) == VARIABLE_TYPE)
            return true;
    }
    return false;
}

bool transaction_is_doomed(const ObjectReader *reader, const HaskellThread *thread) {
    size_t chunks = 0;
    for (uint64_t record = record_of(reader, thread); record && chunks++ < MAX_CHUNKS;
         record = as_record(reader, object_field(reader, record, RECORD_ENCLOSING))) {
        for (uint64_t chunk = object_field(reader, record, RECORD_CHUNK);
             entry_count(reader, chunk) > 0 && chunks++ < MAX_CHUNKS;
             chunk = object_field(reader, chunk, ENTRIES_PREVIOUS)) {
            if (has_stale_entry(reader, record, chunk, chunks == 2))
                return true;
        }
    }
    return false;
}
