#include "names/recovery/pieces.h"

#include "base/files.h"
#include "binary/instructions.h"
#include "rts/layout.h"

#define AMBIGUOUS UINT64_MAX
#define REMEMBERED_PAGES 8

// The last few relocations of kind RELOCATION_PAGE in one piece.
typedef struct {
    Elf64_Rela entries[REMEMBERED_PAGES];
    size_t count;
} Pages;

static const Object *object_of(const Pieces *pieces, uint32_t piece) {
    return &g_array_index(pieces->objects, Object, piece_at(pieces, piece)->object);
}

static uint32_t section_of(const Pieces *pieces, uint32_t piece) {
    return piece - first_piece_of(pieces, piece_at(pieces, piece)->object);
}

void pieces_release_pages(const Pieces *pieces) {
    binary_release_pages(pieces->binary);
    for (guint i = 0; i < pieces->objects->len; i++) {
        const Object *object = &g_array_index(pieces->objects, Object, i);
        if (object->is_mapped)
            release_pages(object->contents);
    }
}

Elf64_Shdr piece_header(const Pieces *pieces, uint32_t piece) {
    return object_section(object_of(pieces, piece), section_of(pieces, piece));
}

Bytes piece_bytes(const Pieces *pieces, uint32_t piece) {
    return object_section_bytes(object_of(pieces, piece), section_of(pieces, piece));
}

bool piece_is_code(const Pieces *pieces, uint32_t piece) {
    Elf64_Shdr header = piece_header(pieces, piece);
    return header.sh_flags & SHF_EXECINSTR && header.sh_type == SHT_PROGBITS && header.sh_size > 0;
}

// A global is kept as its piece and its offset in that. One defined twice tells nothing.
static void add_globals(Pieces *pieces, const Object *object, uint32_t first) {
    for (size_t i = 0; i < object_symbol_count(object); i++) {
        ObjectSymbol symbol = object_symbol(object, i);
        if (symbol.section == NO_SECTION || ELF64_ST_BIND(symbol.entry.st_info) == STB_LOCAL)
            continue;
        uint64_t definition =
            (uint64_t)(first + symbol.section) << 32 | (uint32_t)symbol.entry.st_value;
        if (!g_hash_table_insert(pieces->globals, (char *)symbol.name, as_key(definition)))
            g_hash_table_insert(pieces->globals, (char *)symbol.name, as_key(AMBIGUOUS));
    }
}

Pieces *pieces_create(const Binary *binary, const GArray *objects) {
    Pieces *pieces = g_new(Pieces, 1);
    *pieces = (Pieces){binary,
                       pointers_create(binary),
                       objects,
                       g_array_new(false, false, sizeof(uint32_t)),
                       g_array_new(false, true, sizeof(Piece)),
                       g_hash_table_new(g_str_hash, g_str_equal)};
    for (uint32_t i = 0; i < objects->len; i++) {
        const Object *object = &g_array_index(objects, Object, i);
        uint32_t first = pieces->pieces->len;
        g_array_append_val(pieces->first_pieces, first);
        g_array_set_size(pieces->pieces, first + object->section_count);
        for (uint32_t section = 0; section < object->section_count; section++) {
            Elf64_Shdr header = object_section(object, section);
            piece_at(pieces, first + section)->object = i;
            if (header.sh_type == SHT_RELA && header.sh_info < object->section_count)
                piece_at(pieces, first + header.sh_info)->relocations = section;
        }
        add_globals(pieces, object, first);
    }
    g_array_append_val(pieces->first_pieces, pieces->pieces->len);
    return pieces;
}

void pieces_destroy(Pieces *pieces) {
    if (!pieces)
        return;
    pointers_destroy(pieces->pointers);
    g_array_unref(pieces->first_pieces);
    g_array_unref(pieces->pieces);
    g_hash_table_unref(pieces->globals);
    g_free(pieces->mask);
    g_free(pieces);
}

static RelocationEffect effect_of(const Pieces *pieces, const Elf64_Rela *entry) {
    return binary_machine(pieces->binary)->relocation_effect(ELF64_R_TYPE(entry->r_info));
}

static bool next_relocation(Cursor *table, Elf64_Rela *out) {
    Bytes entry = cursor_bytes(table, sizeof *out);
    if (entry.data && !table->failed)
        memcpy(out, entry.data, sizeof *out);
    return entry.data && !table->failed;
}

static Cursor relocations_of(const Pieces *pieces, uint32_t piece) {
    uint32_t section = piece_at(pieces, piece)->relocations;
    return cursor_over(section ? object_section_bytes(object_of(pieces, piece), section)
                               : (Bytes){0});
}

// The caller gives the size, since the file may have been rewritten since it read that.
const uint8_t *piece_mask(Pieces *pieces, uint32_t piece, size_t size) {
    if (size >= pieces->mask_size) {
        pieces->mask_size = size + 1;
        pieces->mask = g_realloc(pieces->mask, pieces->mask_size);
    }
    memset(pieces->mask, 0, size);
    Cursor table = relocations_of(pieces, piece);
    for (Elf64_Rela entry; next_relocation(&table, &entry);) {
        RelocationEffect effect = effect_of(pieces, &entry);
        uint64_t start = entry.r_offset - MIN(effect.bytes_before, entry.r_offset);
        if (entry.r_offset < size)
            memset(pieces->mask + start, 0xff,
                   MIN(entry.r_offset + effect.bytes_after, size) - start);
    }
    return pieces->mask;
}

// Any earlier relocation of the same symbol's page will do, whichever register it was put in.
static uint64_t paged_address(const Pieces *pieces, const Elf64_Rela *entry, uint64_t piece_address,
                              const Pages *pages) {
    bool is_of_slot = effect_of(pieces, entry).is_of_got_slot;
    CodeRange code = binary_code_around(pieces->binary, piece_address);
    for (size_t i = 0; i < MIN(pages->count, REMEMBERED_PAGES); i++) {
        const Elf64_Rela *page = &pages->entries[(pages->count - 1 - i) % REMEMBERED_PAGES];
        AddressOperand operand;
        if (ELF64_R_SYM(page->r_info) == ELF64_R_SYM(entry->r_info) &&
            page->r_addend == entry->r_addend &&
            effect_of(pieces, page).is_of_got_slot == is_of_slot &&
            binary_machine(pieces->binary)
                ->join_page_and_offset(&code, piece_address + page->r_offset,
                                       piece_address + entry->r_offset, &operand))
            return is_of_slot && operand.use == ADDRESS_LOADED
                       ? pointers_read(pieces->pointers, operand.address)
                       : operand.address;
    }
    return 0;
}

// The address that the linker gave the relocation's symbol, or 0 if that cannot be told.
static uint64_t symbol_address(const Pieces *pieces, const Elf64_Rela *entry,
                               uint64_t piece_address, Pages *pages) {
    uint64_t place = piece_address + entry->r_offset;
    const uint8_t *field = binary_at(pieces->binary, place, 4);
    uint64_t addend = (uint64_t)entry->r_addend;
    switch (field ? effect_of(pieces, entry).result : RELOCATION_OPAQUE) {
    case RELOCATION_POINTER: {
        uint64_t pointer = pointers_read(pieces->pointers, place);
        return pointer ? pointer - addend : 0;
    }
    case RELOCATION_ABSOLUTE_32:
        return load_u32(field) - addend;
    case RELOCATION_RELATIVE_32:
        return place + load_displacement(field) - addend;
    case RELOCATION_BRANCH: {
        Instruction branch;
        return instruction_at(pieces->binary, place, &branch) && branch.target
                   ? branch.target - addend
                   : 0;
    }
    case RELOCATION_PAGE:
        pages->entries[pages->count++ % REMEMBERED_PAGES] = *entry;
        return 0;
    case RELOCATION_PAGE_OFFSET: {
        uint64_t address = paged_address(pieces, entry, piece_address, pages);
        return address ? address - addend : 0;
    }
    default:
        return 0;
    }
}

// The linker merges and reorders strings, so only the one that is pointed to can be compared.
static bool string_fits(const Pieces *pieces, uint32_t strings, uint64_t offset, uint64_t address) {
    Cursor expected = cursor_over(piece_bytes(pieces, strings));
    cursor_bytes(&expected, offset);
    const char *string = cursor_string(&expected);
    const uint8_t *found = binary_at(pieces->binary, address, strlen(string) + 1);
    return expected.failed || (found && memcmp(found, string, strlen(string) + 1) == 0);
}

static bool follow_relocation(const Pieces *pieces, Placement from, const Elf64_Rela *entry,
                              Pages *pages, GArray *implied) {
    uint64_t address = symbol_address(pieces, entry, from.address, pages);
    if (!address)
        return true;
    ObjectSymbol symbol = object_symbol(object_of(pieces, from.piece), ELF64_R_SYM(entry->r_info));
    uint32_t target = from.piece - section_of(pieces, from.piece) + symbol.section;
    uint64_t offset = symbol.entry.st_value;
    if (ELF64_ST_BIND(symbol.entry.st_info) == STB_WEAK ||
        ELF64_ST_TYPE(symbol.entry.st_info) == STT_GNU_IFUNC)
        return true;
    if (symbol.section == NO_SECTION) {
        uint64_t definition = GPOINTER_TO_SIZE(g_hash_table_lookup(pieces->globals, symbol.name));
        if (definition == 0 || definition == AMBIGUOUS)
            return true;
        target = (uint32_t)(definition >> 32);
        offset = (uint32_t)definition;
    }
    uint64_t flags = piece_header(pieces, target).sh_flags;
    if (flags & SHF_MERGE) {
        uint64_t into =
            ELF64_ST_TYPE(symbol.entry.st_info) == STT_SECTION ? (uint64_t)entry->r_addend : 0;
        return !(flags & SHF_STRINGS) || string_fits(pieces, target, offset + into, address + into);
    }
    if (target == from.piece)
        return address - offset == from.address;
    Placement placement = {target, address - offset};
    g_array_append_val(implied, placement);
    return true;
}

// Whether the byte is that of an instruction which the linker has moved out of line. Only a CPU
// whose instructions are all aligned has such, and for that CPU relocations give pages.
static bool was_moved(const Pieces *pieces, uint64_t address, uint8_t expected) {
    Instruction instruction;
    uint64_t start = address - address % SMALLEST_CODE_ALIGNMENT;
    return binary_machine(pieces->binary)->join_page_and_offset &&
           instruction_at(pieces->binary, start, &instruction) &&
           instruction.code[address - start] == expected;
}

bool piece_fits(Pieces *pieces, Placement placement, GArray *implied) {
    Elf64_Shdr header = piece_header(pieces, placement.piece);
    if (header.sh_type == SHT_NOBITS)
        return binary_segment_at(pieces->binary, placement.address);
    Bytes own = piece_bytes(pieces, placement.piece);
    const uint8_t *linked = binary_at(pieces->binary, placement.address, own.size);
    if (!linked || !own.data || placement.address % MAX(header.sh_addralign, 1) != 0)
        return false;
    const uint8_t *mask = piece_mask(pieces, placement.piece, own.size);
    for (size_t i = 0; i < own.size; i++) {
        if ((own.data[i] ^ linked[i]) & ~mask[i] &&
            !was_moved(pieces, placement.address + i, own.data[i]))
            return false;
    }
    guint count = implied->len;
    Pages pages;
    pages.count = 0;
    Cursor table = relocations_of(pieces, placement.piece);
    for (Elf64_Rela entry; next_relocation(&table, &entry);) {
        if (entry.r_offset < own.size &&
            !follow_relocation(pieces, placement, &entry, &pages, implied)) {
            g_array_set_size(implied, count);
            return false;
        }
    }
    return true;
}
