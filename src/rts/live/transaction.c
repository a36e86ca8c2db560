// A thread's `trec` is the record of its innermost transaction, which points to the one around it
// (`orElse` and `catchSTM` nest them) and to a list of chunks, latest first. See GHC's rts/STM.c.
#include "rts/live/transaction.h"

#include "rts/closure.h"

// The oldest entries come last. The runtime searches them all at each access, so a transaction with
// this many would take most of a minute.
#define MAX_CHUNKS 16384

// 0 if the pointer is the constructor that stands for none.
static uint64_t as_record(const ClosureReader *reader, uint64_t pointer) {
    return closure_type(reader->memory, pointer) == TYPE_MUT_PRIM ? pointer : 0;
}

static uint64_t record_of(const ClosureReader *reader, const HaskellThread *thread) {
    return as_record(
        reader, closure_field(reader, thread->tso, TSO_TRANSACTION + reader->layout->tso_shift));
}

static uint64_t entry_offset(const ClosureReader *reader, uint64_t index) {
    return LOG_FIRST_ENTRY + index * WORD * closure_log_stride(reader->layout);
}

static uint64_t entry_count(const ClosureReader *reader, uint64_t chunk) {
    uint64_t count = closure_field(reader, chunk, LOG_COUNT);
    return closure_type(reader->memory, chunk) == TYPE_TREC_CHUNK && count <= LOG_ENTRIES ? count
                                                                                          : 0;
}

bool transaction_is_open(const ClosureReader *reader, const HaskellThread *thread) {
    return record_of(reader, thread) != 0;
}

uint64_t transaction_last_variable(const ClosureReader *reader, const HaskellThread *thread) {
    uint64_t record = record_of(reader, thread);
    uint64_t chunk = record ? closure_field(reader, record, TRANSACTION_LOG) : 0;
    uint64_t count = chunk ? entry_count(reader, chunk) : 0;
    uint64_t variable = count ? closure_field(reader, chunk, entry_offset(reader, count - 1)) : 0;
    return variable && closure_type(reader->memory, variable) == TYPE_TVAR ? variable : 0;
}

// A transaction that is committing puts its own record in each TVar, as a lock. An entry is
// counted before it is filled in, so the very latest may be one that an earlier transaction left.
static bool has_stale_entry(const ClosureReader *reader, uint64_t record, uint64_t chunk,
                            bool may_grow) {
    uint64_t count = entry_count(reader, chunk);
    for (uint64_t i = count - (may_grow && count > 1); i-- > 0;) {
        uint64_t variable = closure_field(reader, chunk, entry_offset(reader, i));
        uint64_t expected =
            closure_field(reader, chunk, entry_offset(reader, i) + LOG_ENTRY_EXPECTED);
        uint64_t value = closure_field(reader, variable, TVAR_VALUE);
        if (value != expected && value != record &&
            closure_type(reader->memory, variable) == TYPE_TVAR)
            return true;
    }
    return false;
}

bool transaction_is_doomed(const ClosureReader *reader, const HaskellThread *thread) {
    size_t chunks = 0;
    for (uint64_t record = record_of(reader, thread); record && chunks++ < MAX_CHUNKS;
         record = as_record(reader, closure_field(reader, record, TRANSACTION_ENCLOSING))) {
        for (uint64_t chunk = closure_field(reader, record, TRANSACTION_LOG);
             entry_count(reader, chunk) > 0 && chunks++ < MAX_CHUNKS;
             chunk = closure_field(reader, chunk, LOG_PREVIOUS)) {
            if (has_stale_entry(reader, record, chunk, chunks == 2))
                return true;
        }
    }
    return false;
}
