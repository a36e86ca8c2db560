#include "profile/marker_log.h"

#include "base/sorter.h"

#define RECENT_TEXTS 1024

typedef struct {
    uint64_t time;
    const SampledProcess *process;
    uint64_t text_offset;
    uint32_t haskell_thread;
    uint16_t capability_plus_one;
    uint16_t text_size : 15;
    uint16_t is_message : 1;
} StoredMarker;

// Most markers repeat a few texts, which are then stored once and made once.
typedef struct {
    Text text;
    uint64_t offset;
} RecentText;

struct MarkerLog {
    Sorter *sorter; // until the first read
    Spill *sorted;  // from then on
    Spill *texts;
    uint64_t count;
    RecentText recent[RECENT_TEXTS]; // by a hash of the text, and later of its offset
    Marker current;
    uint64_t current_index;
};

MarkerLog *marker_log_create(void) {
    MarkerLog *log = g_new0(MarkerLog, 1);
    log->sorter = sorter_create(sizeof(StoredMarker), compare_leading_key);
    log->texts = spill_create();
    return log;
}

void marker_log_destroy(MarkerLog *log) {
    if (!log)
        return;
    sorter_destroy(log->sorter);
    spill_destroy(log->sorted);
    spill_destroy(log->texts);
    for (size_t i = 0; i < RECENT_TEXTS; i++)
        text_unref(log->recent[i].text);
    g_free(log);
}

static RecentText *recent_at(MarkerLog *log, uint64_t key) {
    return &log->recent[(key * UINT64_C(0x9e3779b97f4a7c15) >> 32) % RECENT_TEXTS];
}

void marker_log_add(MarkerLog *log, const Marker *marker) {
    RecentText *recent = recent_at(log, (uintptr_t)marker->text);
    size_t size = strlen(or_empty(marker->text));
    if (recent->text != marker->text) {
        text_replace(&recent->text, text_ref(marker->text));
        recent->offset = spill_size(log->texts);
        spill_append(log->texts, or_empty(marker->text), size);
    }
    G_STATIC_ASSERT(TEXT_MAX_BYTES <= 0x7fff);
    sorter_add(log->sorter, &(StoredMarker){marker->time, marker->process, recent->offset,
                                            (uint32_t)marker->haskell_thread,
                                            (uint16_t)marker->capability_plus_one, size & 0x7fff,
                                            marker->is_message});
    log->count++;
}

uint64_t marker_log_count(const MarkerLog *log) {
    return log ? log->count : 0;
}

static Text text_of(MarkerLog *log, const StoredMarker *stored) {
    RecentText *recent = recent_at(log, stored->text_offset);
    if (stored->text_size > 0 && (!recent->text || recent->offset != stored->text_offset)) {
        char bytes[TEXT_MAX_BYTES];
        spill_read(log->texts, stored->text_offset, bytes, stored->text_size);
        text_replace(&recent->text, text_from_bytes(bytes, stored->text_size));
        recent->offset = stored->text_offset;
    }
    return stored->text_size > 0 ? recent->text : NULL;
}

const Marker *marker_log_at(MarkerLog *log, uint64_t index) {
    if (index >= marker_log_count(log))
        return NULL;
    if (log->sorter)
        log->sorted = sorter_finish(g_steal_pointer(&log->sorter));
    StoredMarker stored;
    spill_read(log->sorted, index * sizeof stored, &stored, sizeof stored);
    log->current = (Marker){stored.time,    text_of(log, &stored), stored.is_message,
                            stored.process, stored.haskell_thread, stored.capability_plus_one};
    log->current_index = index;
    return &log->current;
}

const Marker *marker_log_next(MarkerLog *log) {
    return marker_log_at(log, log->current_index + 1);
}
