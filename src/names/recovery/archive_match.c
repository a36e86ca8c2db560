// Most Haskell closures look like many others, so bytes alone settle little. But once one piece is
// placed for certain, its relocations say where the linker put everything that it refers to.
// So: place a few large, unique pieces; follow references; and fill gaps by link order.
#include "names/recovery/archive_match.h"

#include "names/recovery/landmarks.h"
#include "names/zcode.h"

// How many of the pieces that a guess implies must fit too, before it is believed.
#define CHECKED_CONSEQUENCES 48
// A program may hold its own copy of a library's function, specialised or inlined, but hardly
// this much of one.
#define CERTAIN_PIECE_BYTES (2 * KIB)
#define MAX_SKIPPED_PIECES 4096
#define MAX_FILLING_ROUNDS 8
#define GRANULE_BYTES 8
#define PIECES_BETWEEN_RELEASES 4096

typedef struct {
    Pieces *pieces;
    GHashTable *starts; // of placed code
    GArray *pending;
    bool *is_used; // for each object: whether a placed piece of another refers to it
    size_t placed_count;
    uint64_t code_bytes;
} Matcher;

static bool may_start_at(const Matcher *matcher, Placement placement) {
    return !piece_is_code(matcher->pieces, placement.piece) ||
           (binary_is_code(matcher->pieces->binary, placement.address) &&
            !g_hash_table_contains(matcher->starts, as_key(placement.address)));
}

static bool is_plausible(Matcher *matcher, Placement guess) {
    GArray *consequences = matcher->pending;
    g_array_set_size(consequences, 0);
    g_array_append_val(consequences, guess);
    for (guint i = 0, checked = 0; i < consequences->len; i++) {
        Placement next = g_array_index(consequences, Placement, i);
        uint64_t known = piece_at(matcher->pieces, next.piece)->address;
        if (known ? known != next.address
                  : checked++ < CHECKED_CONSEQUENCES &&
                        !(may_start_at(matcher, next) &&
                          piece_fits(matcher->pieces, next, consequences)))
            return false;
    }
    return true;
}

static void place(Matcher *matcher, Placement first) {
    GArray *pending = matcher->pending;
    g_array_set_size(pending, 0);
    g_array_append_val(pending, first);
    while (pending->len > 0) {
        Placement next = g_array_index(pending, Placement, pending->len - 1);
        g_array_set_size(pending, pending->len - 1);
        Piece *piece = piece_at(matcher->pieces, next.piece);
        guint earlier = pending->len;
        if (piece->address || !may_start_at(matcher, next) ||
            !piece_fits(matcher->pieces, next, pending))
            continue;
        for (guint i = earlier; i < pending->len; i++) {
            uint32_t object =
                piece_at(matcher->pieces, g_array_index(pending, Placement, i).piece)->object;
            matcher->is_used[object] |= object != piece->object;
        }
        piece->address = next.address;
        if (++matcher->placed_count % PIECES_BETWEEN_RELEASES == 0)
            pieces_release_pages(matcher->pieces);
        if (piece_is_code(matcher->pieces, next.piece)) {
            g_hash_table_add(matcher->starts, as_key(next.address));
            matcher->code_bytes += piece_bytes(matcher->pieces, next.piece).size;
        }
    }
}

// The nearest code piece of the same object, before or after, that has been placed.
static uint32_t placed_neighbour(const Pieces *pieces, uint32_t piece, int direction) {
    uint32_t object = piece_at(pieces, piece)->object;
    for (uint32_t at = piece + (uint32_t)direction;
         at >= first_piece_of(pieces, object) && at < first_piece_of(pieces, object + 1);
         at += (uint32_t)direction) {
        if (piece_at(pieces, at)->address && piece_is_code(pieces, at))
            return at;
    }
    return NO_PIECE;
}

// Whether two pieces of one object could both lie there, with only its other pieces between.
static bool are_in_order(const Pieces *pieces, Placement a, Placement b) {
    const Object *object =
        &g_array_index(pieces->objects, Object, piece_at(pieces, a.piece)->object);
    uint64_t distance = a.piece < b.piece ? b.address - a.address : a.address - b.address;
    return a.piece != b.piece && distance > 0 && distance < object->contents.size;
}

static bool has_placed_support(const Pieces *pieces, Placement guess) {
    for (int direction = -1; direction <= 1; direction += 2) {
        uint32_t neighbour = placed_neighbour(pieces, guess.piece, direction);
        if (neighbour != NO_PIECE &&
            are_in_order(pieces, guess,
                         (Placement){neighbour, piece_at(pieces, neighbour)->address}))
            return true;
    }
    return false;
}

static bool is_only_code_of_object(const Pieces *pieces, uint32_t piece) {
    uint32_t object = piece_at(pieces, piece)->object;
    for (uint32_t at = first_piece_of(pieces, object); at < first_piece_of(pieces, object + 1);
         at++) {
        if (at != piece && piece_is_code(pieces, at))
            return false;
    }
    return true;
}

// A unique place is believed if the piece is large, or another of its object's bears it out.
static void place_landmarks(Matcher *matcher) {
    Pieces *pieces = matcher->pieces;
    g_autoptr(GArray) places = landmarks_find(pieces);
    g_autofree Placement *unconfirmed = g_new0(Placement, pieces->objects->len + 1);
    for (guint i = 0; i < places->len;) {
        Placement found = {g_array_index(places, Placement, i).piece};
        size_t count = 0;
        for (; i < places->len && g_array_index(places, Placement, i).piece == found.piece; i++) {
            if (!piece_at(pieces, found.piece)->address &&
                is_plausible(matcher, g_array_index(places, Placement, i)) && count++ == 0)
                found = g_array_index(places, Placement, i);
        }
        if (count != 1)
            continue;
        Placement *earlier = &unconfirmed[piece_at(pieces, found.piece)->object];
        if (piece_bytes(pieces, found.piece).size >= CERTAIN_PIECE_BYTES ||
            (earlier->address && are_in_order(pieces, *earlier, found)) ||
            has_placed_support(pieces, found) || is_only_code_of_object(pieces, found.piece))
            place(matcher, found);
        else
            *earlier = found;
    }
}

static uint64_t adjacent_address(const Pieces *pieces, uint32_t placed, uint32_t candidate,
                                 int direction) {
    Elf64_Shdr header = piece_header(pieces, candidate);
    uint64_t alignment = MAX(header.sh_addralign, 1);
    uint64_t address = piece_at(pieces, placed)->address;
    uint64_t unaligned = direction > 0
                             ? address + piece_header(pieces, placed).sh_size + alignment - 1
                             : address - header.sh_size;
    return unaligned - unaligned % alignment;
}

// The linker keeps an object's pieces in order, less those that nothing needs. So the code next to
// a placed piece is one of the unplaced ones on that side, if it is of this object at all.
static uint32_t fill_beside(Matcher *matcher, uint32_t placed, int direction) {
    const Pieces *pieces = matcher->pieces;
    uint32_t object = piece_at(pieces, placed)->object;
    Placement found = {NO_PIECE};
    size_t skipped = 0;
    for (uint32_t at = placed + (uint32_t)direction;
         at >= first_piece_of(pieces, object) && at < first_piece_of(pieces, object + 1) &&
         skipped < MAX_SKIPPED_PIECES;
         at += (uint32_t)direction) {
        if (!piece_is_code(pieces, at))
            continue;
        if (piece_at(pieces, at)->address)
            break;
        Placement guess = {at, adjacent_address(pieces, placed, at, direction)};
        if (direction > 0 && g_hash_table_contains(matcher->starts, as_key(guess.address)))
            return NO_PIECE;
        skipped++;
        if (!is_plausible(matcher, guess))
            continue;
        if (found.piece != NO_PIECE)
            return NO_PIECE;
        found = guess;
    }
    if (found.piece != NO_PIECE)
        place(matcher, found);
    return found.piece != NO_PIECE && piece_at(pieces, found.piece)->address ? found.piece
                                                                             : NO_PIECE;
}

static GHashTable *placed_ends(const Pieces *pieces) {
    GHashTable *ends = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0; i < pieces->pieces->len; i++) {
        if (piece_at(pieces, i)->address && piece_is_code(pieces, i))
            g_hash_table_add(
                ends, as_key((piece_at(pieces, i)->address + piece_header(pieces, i).sh_size - 1) /
                             GRANULE_BYTES));
    }
    return ends;
}

static void fill_gaps(Matcher *matcher) {
    const Pieces *pieces = matcher->pieces;
    g_autoptr(GHashTable) ends = placed_ends(pieces);
    for (uint32_t i = 0; i < pieces->pieces->len; i++) {
        uint64_t address = piece_at(pieces, i)->address;
        if (!address || !piece_is_code(pieces, i))
            continue;
        fill_beside(matcher, i, 1);
        if (g_hash_table_contains(ends, as_key((address - 1) / GRANULE_BYTES)))
            continue;
        for (uint32_t at = i; at != NO_PIECE;)
            at = fill_beside(matcher, at, -1);
    }
}

// Where a program and a library both inline a function, such as `read`, the program has copies of
// a few of the library's pieces. Those lie among other code, whereas the linker leaves no gaps in
// an object, and nothing that was placed refers to them.
static bool is_only_a_copy(const Matcher *matcher, uint32_t object) {
    const Pieces *pieces = matcher->pieces;
    uint64_t bytes = 0;
    bool has_gap = false;
    for (uint32_t i = first_piece_of(pieces, object), last = NO_PIECE;
         i < first_piece_of(pieces, object + 1); i++) {
        if (!piece_at(pieces, i)->address || !piece_is_code(pieces, i))
            continue;
        bytes += piece_header(pieces, i).sh_size;
        has_gap |= last != NO_PIECE &&
                   adjacent_address(pieces, last, i, 1) != piece_at(pieces, i)->address;
        last = i;
    }
    return has_gap && bytes < CERTAIN_PIECE_BYTES && !matcher->is_used[object];
}

// Any global of a Haskell object names its unit and module.
static bool find_module(const Object *object, HaskellSymbol *out) {
    for (size_t i = object_symbol_count(object); i-- > 0;) {
        ObjectSymbol symbol = object_symbol(object, i);
        if (symbol.section != NO_SECTION && ELF64_ST_BIND(symbol.entry.st_info) == STB_GLOBAL &&
            haskell_symbol_parse(symbol.name, out))
            return true;
    }
    return false;
}

static void list_names(const Pieces *pieces, uint32_t index, NameList *out) {
    const Object *object = &g_array_index(pieces->objects, Object, index);
    uint32_t first = first_piece_of(pieces, index);
    g_auto(HaskellSymbol) owner = {0};
    bool has_code = false;
    for (uint32_t i = first; i < first + object->section_count; i++) {
        uint64_t address = piece_at(pieces, i)->address;
        if (!address || !piece_is_code(pieces, i))
            continue;
        if (!has_code)
            find_module(object, &owner);
        has_code = true;
        if (owner.module)
            name_list_add_module(out, (Extent){address, address + piece_header(pieces, i).sh_size},
                                 owner.unit, owner.module, false);
    }
    for (size_t i = 0; has_code && i < object_symbol_count(object); i++) {
        ObjectSymbol symbol = object_symbol(object, i);
        uint64_t address =
            symbol.section == NO_SECTION ? 0 : piece_at(pieces, first + symbol.section)->address;
        // An exported closure tells whose the private code is that it points to.
        if (address && symbol_names_something(symbol.name) && symbol.name[0] != '.' &&
            (piece_is_code(pieces, first + symbol.section) ||
             (ELF64_ST_BIND(symbol.entry.st_info) == STB_GLOBAL &&
              g_str_has_suffix(symbol.name, "_closure"))))
            name_list_add_symbol(out, symbol_from_entry(symbol.name, &symbol.entry,
                                                        address + symbol.entry.st_value));
    }
}

uint64_t archive_match(const Binary *binary, const GArray *objects, NameList *out) {
    g_autoptr(Pieces) pieces = pieces_create(binary, objects);
    g_autoptr(GHashTable) starts = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(Placement));
    g_autofree bool *is_used = g_new0(bool, objects->len + 1);
    Matcher matcher = {pieces, starts, pending, is_used};
    place_landmarks(&matcher);
    for (size_t round = 0, before = 0; round < MAX_FILLING_ROUNDS && before < matcher.placed_count;
         round++) {
        before = matcher.placed_count;
        fill_gaps(&matcher);
    }
    for (uint32_t i = 0; out && i < objects->len; i++) {
        if (!is_only_a_copy(&matcher, i))
            list_names(pieces, i, out);
    }
    return matcher.code_bytes;
}
