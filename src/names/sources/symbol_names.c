#include "names/sources/symbol_names.h"

#include "binary/instructions.h"
#include "names/spelling.h"
#include "names/zcode.h"
#include "rts/files/procedures.h"

#include <libiberty/demangle.h>

#define WRAPPER_SEARCH_SYMBOLS 8

static uint64_t jump_target(const Binary *binary, uint64_t address) {
    Instruction first;
    return instruction_at(binary, address, &first) && first.kind == INSTRUCTION_JUMP ? first.target
                                                                                     : 0;
}

// `main1` may be the body of `main`, but `foldl1` is no part of `foldl`. A wrapper that does
// nothing but jump to it is the proof.
static void merge_numbered_variant(const GArray *symbols, const Binary *binary,
                                   const Symbol *symbol, HaskellSymbol *parsed) {
    size_t length = strlen(parsed->name);
    if (length < 2 || !g_ascii_isdigit(parsed->name[length - 1]))
        return;
    const Symbol *next = symbol;
    for (int i = 0; i < WRAPPER_SEARCH_SYMBOLS && (next = symbols_above(symbols, next->address));
         i++) {
        g_auto(HaskellSymbol) wrapper = {0};
        if (jump_target(binary, next->address) == symbol->address && next->name &&
            haskell_symbol_parse(next->name, &wrapper) &&
            strcmp(wrapper.module, parsed->module) == 0 &&
            g_str_has_prefix(parsed->name, wrapper.name)) {
            parsed->name[strlen(wrapper.name)] = '\0';
            return;
        }
    }
}

static void apply(const HaskellSymbol *symbol, const char *binding, Frame *frame) {
    if (frame->quality < (binding ? NAME_EXACT : NAME_MODULE))
        frame_name_haskell(frame, symbol->module, binding);
    if (!frame->package && g_strcmp0(frame->module, symbol->module) == 0)
        frame->package = spell_package(symbol->unit);
}

size_t cmm_name_length(const char *symbol) {
    return strlen(symbol) - (g_str_has_suffix(symbol, "_info") ? strlen("_info") : 0);
}

// Hand-written Cmm, as in the runtime.
static void name_cmm(const char *symbol, Frame *frame) {
    text_replace(&frame->name, text_from_bytes(symbol, cmm_name_length(symbol)));
    frame->quality = NAME_EXACT;
    if (g_str_has_prefix(symbol, "stg_") || g_str_has_prefix(symbol, "__stg_"))
        frame->kind = FRAME_RUNTIME;
}

bool symbol_is_exposed(const Symbol *symbol) {
    return symbol->name[0] == '_' && symbol->size == 0 && g_str_has_suffix(symbol->name, "_entry");
}

const Symbol *symbol_of_procedure(const GArray *symbols, const CodeIndex *index, uint64_t entry) {
    const Symbol *symbol = symbols_at_or_below(symbols, entry);
    if (!symbol)
        return NULL;
    uint64_t expected = symbol_is_exposed(symbol) ? procedure_table_start(index, entry) : entry;
    return symbol->address == expected ? symbol : NULL;
}

char *symbol_binding(const GArray *symbols, const Binary *binary, const Symbol *symbol,
                     const char *module) {
    g_auto(HaskellSymbol) parsed = {0};
    if (!haskell_symbol_parse(symbol->name, &parsed) || strcmp(parsed.module, module) != 0)
        return NULL;
    if (symbols)
        merge_numbered_variant(symbols, binary, symbol, &parsed);
    return spell_binding(parsed.name);
}

void symbol_name_exposed(const GArray *symbols, const CodeIndex *index, uint64_t entry,
                         Frame *frame) {
    const Symbol *symbol = symbol_of_procedure(symbols, index, entry);
    g_auto(HaskellSymbol) parsed = {0};
    if (!symbol || frame->quality == NAME_EXACT || !haskell_symbol_parse(symbol->name, &parsed))
        return;
    g_autofree char *binding = spell_binding(parsed.name);
    text_replace(&frame->symbol, text_new(symbol->name));
    frame_name_haskell(frame, parsed.module, binding);
}

// LLVM leaves symbols for private procedures, such as s3mv_info$def, which say nothing.
static bool is_only_a_unique(const char *symbol) {
    const char *suffix = strchr(symbol, '_');
    return suffix && strcmp(suffix, "_info$def") == 0;
}

const Symbol *symbol_name_haskell(const GArray *symbols, const Binary *binary, uint64_t address,
                                  uint64_t procedure, Frame *frame) {
    const Symbol *symbol = symbols_covering(symbols, address);
    if (!symbol) {
        symbol = symbols_at_or_below(symbols, procedure);
        symbol = symbol && symbol->address == procedure && symbol->size == 0 ? symbol : NULL;
    }
    if (!symbol || is_only_a_unique(symbol->name))
        return NULL;
    text_replace(&frame->symbol, text_new(symbol->name));
    g_auto(HaskellSymbol) parsed = {0};
    if (haskell_symbol_parse(symbol->name, &parsed)) {
        merge_numbered_variant(symbols, binary, symbol, &parsed);
        g_autofree char *binding = spell_binding(parsed.name);
        apply(&parsed, binding, frame);
    } else if (frame->quality < NAME_EXACT) {
        name_cmm(symbol->name, frame);
    }
    return symbol;
}

Text symbol_demangled(const char *symbol) {
    g_autofree char *plain = g_strndup(symbol, MIN(strcspn(symbol, "@"), TEXT_MAX_BYTES));
    g_autofree char *stub = spell_foreign_stub(plain);
    if (stub)
        return text_new(stub);
    char *demangled = rust_demangle(plain, DMGL_NO_OPTS);
    if (!demangled && g_str_has_prefix(plain, "_Z"))
        demangled = cplus_demangle_v3(plain, DMGL_NO_OPTS);
    // The compiler's clones, such as `sort.part.0` and `sort.cold`, are the same function.
    if (!demangled && *plain)
        *strchrnul(plain + 1, '.') = '\0';
    Text name = text_new(demangled ? demangled : plain);
    free(demangled);
    return name;
}
