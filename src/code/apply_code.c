#include "code/apply_code.h"

#include "base/text.h"
#include "binary/instructions.h"

#define LONGEST_TAG_TEST 12
#define LONGEST_APPLY_CODE (8 * KIB)
#define IMPORT_PREFIX "stg_ap_"

// A pointer to a function has its arity as its tag, so the code starts by taking the tag from R1,
// and comparing it with the number of arguments.
static int read_tag_test(const Binary *binary, uint64_t at) {
    bool has_tag = false;
    Instruction instruction;
    for (int i = 0; i < LONGEST_TAG_TEST && instruction_at(binary, at, &instruction) &&
                    !instruction_branches(&instruction);
         i++, at += instruction.size) {
        if (instruction.has_constant && has_tag)
            return (int)CLAMP(instruction.constant, 0, WORD);
        has_tag |= instruction.has_constant && instruction.constant == WORD - 1;
    }
    return has_tag ? 0 : NOT_APPLY_CODE;
}

// Such as stg_ap_ppv_fast, with a letter for each argument.
int apply_code_of_import(Image *image, uint64_t slot) {
    const char *name = or_empty(pointers_import(image_pointers(image), slot));
    return g_str_has_prefix(name, IMPORT_PREFIX) && g_str_has_suffix(name, "_fast")
               ? (int)strspn(name + strlen(IMPORT_PREFIX), "pvnfdl")
               : NOT_APPLY_CODE;
}

// The table's keys are an entry, or an aligned address plus one for the code around that.
static bool recall(const Image *image, uint64_t key, int *count) {
    void *known;
    if (!g_hash_table_lookup_extended(image->apply_code, as_key(key), NULL, &known))
        return false;
    *count = GPOINTER_TO_INT(known);
    return true;
}

static int remember(Image *image, uint64_t key, int count) {
    g_hash_table_insert(image->apply_code, as_key(key), GINT_TO_POINTER(count));
    return count;
}

int apply_code_arguments(Image *image, uint64_t entry) {
    int count;
    if (recall(image, 2 * entry, &count))
        return count;
    uint64_t slot = image->index->runtime ? 0 : stub_slot(image->index->binary, entry);
    if (slot)
        return remember(image, 2 * entry, apply_code_of_import(image, slot));
    return remember(image, 2 * entry,
                    code_index_in_runtime(image->index, entry, true)
                        ? read_tag_test(image->index->binary, entry)
                        : NOT_APPLY_CODE);
}

// Each procedure starts at a word. Most have no info table, so the nearest tag test or table below
// is what tells.
int apply_code_around(const Site *site) {
    if (!site->in_runtime || site->kind != SITE_STG)
        return NOT_APPLY_CODE;
    const Binary *binary = site->image->index->binary;
    Memory memory = binary_memory(binary);
    uint64_t start = site->address - site->address % WORD;
    int count = NOT_APPLY_CODE;
    for (uint64_t at = start;
         start - at < LONGEST_APPLY_CODE && !recall(site->image, 2 * at + 1, &count); at -= WORD) {
        int tested = read_tag_test(binary, at);
        // The runtime's tables have no SRT, so their last word is their type.
        uint64_t type = memory_field(&memory, at - WORD, WORD);
        if (tested > 0 || (type > 0 && type < CLOSURE_TYPE_COUNT)) {
            count = tested > 0 ? tested : type == TYPE_PAP ? 0 : NOT_APPLY_CODE;
            break;
        }
    }
    return remember(site->image, 2 * start + 1, count);
}
