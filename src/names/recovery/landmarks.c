#include "names/recovery/landmarks.h"

// A probe is 16 aligned bytes that the linker leaves alone.
#define PROBE_BYTES 16
#define PROBE_ALIGNMENT 8
#define PROBES_PER_PIECE 6
#define PIECES_PER_OBJECT 24
#define SMALLEST_PIECE_BYTES 96
#define MAX_PLACES 12
#define FILTER_BITS 24
#define BYTES_BETWEEN_RELEASES (32 * MIB)

typedef struct {
    uint64_t hash;
    uint32_t count;              // more than MAX_PLACES makes it useless
    uint32_t places[MAX_PLACES]; // from the binary's base, in units of PROBE_ALIGNMENT
} Sighting;

typedef struct {
    uint64_t size;
    uint32_t piece;
    uint32_t probe_count;
    struct {
        uint32_t offset;
        uint32_t sighting;
    } probes[PROBES_PER_PIECE];
} Landmark;

typedef struct {
    GArray *landmarks;
    GArray *sightings;
    GHashTable *by_hash;
    uint8_t *filter;
} Survey;

static uint64_t hash_probe(const uint8_t *at) {
    uint64_t hash = load_u64(at) * UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ hash >> 29 ^ load_u64(at + 8)) * UINT64_C(0xbf58476d1ce4e5b9);
    return hash ^ hash >> 32;
}

static size_t filter_bit(uint64_t hash) {
    return hash >> (64 - FILTER_BITS);
}

static uint32_t sighting_for(Survey *survey, uint64_t hash) {
    void *index;
    if (!g_hash_table_lookup_extended(survey->by_hash, as_key(hash), NULL, &index)) {
        index = GUINT_TO_POINTER(survey->sightings->len);
        g_hash_table_insert(survey->by_hash, as_key(hash), index);
        g_array_append_vals(survey->sightings, &(Sighting){hash}, 1);
        survey->filter[filter_bit(hash) / 8] |= (uint8_t)(1 << filter_bit(hash) % 8);
    }
    return GPOINTER_TO_UINT(index);
}

static void add_landmark(Survey *survey, Pieces *pieces, Landmark landmark) {
    Bytes bytes = piece_bytes(pieces, landmark.piece);
    const uint8_t *mask = piece_mask(pieces, landmark.piece, bytes.size);
    size_t spacing = landmark.size / PROBES_PER_PIECE / PROBE_ALIGNMENT * PROBE_ALIGNMENT;
    for (size_t at = 0; at + PROBE_BYTES <= bytes.size && landmark.probe_count < PROBES_PER_PIECE;
         at += PROBE_ALIGNMENT) {
        if (load_u64(mask + at) || load_u64(mask + at + 8))
            continue;
        landmark.probes[landmark.probe_count].offset = (uint32_t)at;
        landmark.probes[landmark.probe_count++].sighting =
            sighting_for(survey, hash_probe(bytes.data + at));
        at += spacing / 2 / PROBE_ALIGNMENT * PROBE_ALIGNMENT;
    }
    g_array_append_val(survey->landmarks, landmark);
}

static int compare_largest_first(const void *a, const void *b) {
    return compare_leading_key(b, a);
}

static void choose_landmarks(Survey *survey, Pieces *pieces, uint32_t object) {
    g_autoptr(GArray) candidates = g_array_new(false, false, sizeof(Landmark));
    for (uint32_t piece = first_piece_of(pieces, object);
         piece < first_piece_of(pieces, object + 1); piece++) {
        Landmark landmark = {piece_is_code(pieces, piece) ? piece_bytes(pieces, piece).size : 0,
                             piece};
        if (landmark.size >= SMALLEST_PIECE_BYTES &&
            piece_header(pieces, piece).sh_addralign >= PROBE_ALIGNMENT)
            g_array_append_val(candidates, landmark);
    }
    g_array_sort(candidates, compare_largest_first);
    for (guint i = 0; i < MIN(candidates->len, PIECES_PER_OBJECT); i++)
        add_landmark(survey, pieces, g_array_index(candidates, Landmark, i));
}

static void scan_segment(Survey *survey, const Segment *segment, uint64_t base,
                         const Binary *binary) {
    for (size_t at = -segment->address % PROBE_ALIGNMENT; at + PROBE_BYTES <= segment->bytes.size;
         at += PROBE_ALIGNMENT) {
        if (at % BYTES_BETWEEN_RELEASES < PROBE_ALIGNMENT)
            binary_release_pages(binary);
        uint64_t hash = hash_probe(segment->bytes.data + at);
        void *index;
        if (!(survey->filter[filter_bit(hash) / 8] >> filter_bit(hash) % 8 & 1) ||
            !g_hash_table_lookup_extended(survey->by_hash, as_key(hash), NULL, &index))
            continue;
        Sighting *sighting = &g_array_index(survey->sightings, Sighting, GPOINTER_TO_UINT(index));
        if (sighting->count++ < MAX_PLACES)
            sighting->places[sighting->count - 1] =
                (uint32_t)((segment->address + at - base) / PROBE_ALIGNMENT);
    }
}

static void add_places(const Survey *survey, const Landmark *landmark, uint64_t base,
                       GArray *places) {
    const Sighting *rarest = NULL;
    uint32_t offset = 0;
    for (uint32_t i = 0; i < landmark->probe_count; i++) {
        const Sighting *sighting =
            &g_array_index(survey->sightings, Sighting, landmark->probes[i].sighting);
        if (!rarest || sighting->count < rarest->count) {
            rarest = sighting;
            offset = landmark->probes[i].offset;
        }
    }
    for (uint32_t i = 0; rarest && rarest->count <= MAX_PLACES && i < rarest->count; i++) {
        Placement place = {landmark->piece,
                           base + (uint64_t)rarest->places[i] * PROBE_ALIGNMENT - offset};
        g_array_append_val(places, place);
    }
}

GArray *landmarks_find(Pieces *pieces) {
    g_autoptr(GArray) landmarks = g_array_new(false, false, sizeof(Landmark));
    g_autoptr(GArray) sightings = g_array_new(false, false, sizeof(Sighting));
    g_autoptr(GHashTable) by_hash = g_hash_table_new(NULL, NULL);
    g_autofree uint8_t *filter = g_malloc0((1 << FILTER_BITS) / 8);
    Survey survey = {landmarks, sightings, by_hash, filter};
    pieces_release_pages(pieces);
    for (uint32_t object = 0; object < pieces->objects->len; object++)
        choose_landmarks(&survey, pieces, object);
    pieces_release_pages(pieces);

    uint64_t base = binary_base(pieces->binary) & -(uint64_t)PROBE_ALIGNMENT;
    const GArray *segments = binary_segments(pieces->binary);
    for (guint i = 0; i < segments->len; i++) {
        if (g_array_index(segments, Segment, i).executable)
            scan_segment(&survey, &g_array_index(segments, Segment, i), base, pieces->binary);
    }
    pieces_release_pages(pieces);
    g_array_sort(landmarks, compare_largest_first);
    GArray *places = g_array_new(false, false, sizeof(Placement));
    for (guint i = 0; i < landmarks->len; i++)
        add_places(&survey, &g_array_index(landmarks, Landmark, i), base, places);
    return places;
}
