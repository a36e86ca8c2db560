// The sections of a set of objects, as pieces that the linker may have put into a binary.
#pragma once

#include "binary/pointers.h"
#include "names/recovery/objects.h"

#define NO_PIECE UINT32_MAX

typedef struct {
    uint64_t address; // in the binary; 0 until it is placed
    uint32_t object;
    uint32_t relocations; // the section that holds them, or 0
} Piece;

// Every section has a piece, numbered on from its object's first.
typedef struct {
    const Binary *binary;
    Pointers *pointers;
    const GArray *objects;
    GArray *first_pieces;
    GArray *pieces;
    GHashTable *globals; // by name
    uint8_t *mask;
    size_t mask_size;
} Pieces;

// That one piece lies at some address, as a relocation in another implies.
typedef struct {
    uint32_t piece;
    uint64_t address;
} Placement;

Pieces *pieces_create(const Binary *binary, const GArray *objects);
void pieces_destroy(Pieces *pieces);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pieces, pieces_destroy)

static inline Piece *piece_at(const Pieces *pieces, uint32_t piece) {
    return &g_array_index(pieces->pieces, Piece, piece);
}

static inline uint32_t first_piece_of(const Pieces *pieces, uint32_t object) {
    return g_array_index(pieces->first_pieces, uint32_t, object);
}

// Unmaps what has been read of the binary and the objects, so that not all of them is resident at
// once.
void pieces_release_pages(const Pieces *pieces);

Elf64_Shdr piece_header(const Pieces *pieces, uint32_t piece);
Bytes piece_bytes(const Pieces *pieces, uint32_t piece);
bool piece_is_code(const Pieces *pieces, uint32_t piece);
// Nonzero for each of the first `size` bytes that the linker may have changed. Valid until the next
// call.
const uint8_t *piece_mask(Pieces *pieces, uint32_t piece, size_t size);
// Whether the binary has the piece's bytes there, and the strings that it points to. If so,
// appends the Placements that its relocations then imply.
bool piece_fits(Pieces *pieces, Placement placement, GArray *implied);
