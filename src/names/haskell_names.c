// The sources are asked in order of how much they tell:
//
//   1. what is recorded for the procedure itself: the info-table map, DWARF, a symbol
//   2. the same for the top-level binding that the procedure is nested in
//   3. the binding's module, with its tag and users
#include "names/haskell_names.h"

#include "binary/instructions.h"
#include "names/sources/ipe_names.h"
#include "names/sources/symbol_names.h"
#include "names/spelling.h"
#include "rts/info_table.h"

#define SYMBOLS_AFTER_BODY 3
#define SYMBOLS_IN_MODULE 2000

static FrameRole role_of(const Binary *binary, uint64_t address, uint64_t procedure) {
    Memory memory = binary_memory(binary);
    uint32_t type = info_frame_shape(&memory, procedure).type;
    if (type == TYPE_UPDATE_FRAME)
        return ROLE_UPDATE;
    if (type == TYPE_UNDERFLOW_FRAME || type == TYPE_STOP_FRAME)
        return ROLE_PLUMBING;
    return type || info_frame_shape(&memory, address).type ? ROLE_RETURN : ROLE_CODE;
}

// What follows a jump may be other code of the runtime's, which has no table of its own.
static bool is_in_first_block(const Binary *binary, uint64_t procedure, uint64_t address) {
    for (Instruction instruction; procedure < address; procedure += instruction.size) {
        if (!instruction_at(binary, procedure, &instruction) ||
            instruction.kind == INSTRUCTION_JUMP)
            return false;
    }
    return true;
}

static bool has_symbol_near(const GArray *symbols, size_t index, const char *name) {
    for (size_t i = index - MIN(index, SYMBOLS_IN_MODULE);
         i < MIN(symbols->len, index + SYMBOLS_IN_MODULE); i++) {
        if (strcmp(g_array_index(symbols, Symbol, i).name, name) == 0)
            return true;
    }
    return false;
}

// GHC may move a function's body to a binding of its own making, which it names after any binding
// of the module, with a number. The function's own code then follows that, and only jumps to it.
static void name_by_alias(const GArray *symbols, const Binary *binary, const Symbol *body,
                          Frame *frame) {
    size_t length =
        g_str_has_suffix(body->name, "_info") ? strlen(body->name) - strlen("_info") : 0;
    size_t stem = length;
    while (stem > 0 && g_ascii_isdigit(body->name[stem - 1]))
        stem--;
    size_t index = (size_t)(body - (const Symbol *)symbols->data);
    for (size_t i = index + 1;
         stem < length && i < MIN(symbols->len, index + 1 + SYMBOLS_AFTER_BODY); i++) {
        uint64_t alias = g_array_index(symbols, Symbol, i).address;
        Instruction first;
        if (!instruction_at(binary, alias, &first) || first.kind != INSTRUCTION_JUMP ||
            first.target != body->address)
            continue;
        g_autofree char *namesake = g_strdup_printf("%.*s_info", (int)stem, body->name);
        Frame own = {.kind = FRAME_HASKELL};
        if (has_symbol_near(symbols, index, namesake) &&
            symbol_name_haskell(symbols, binary, alias, alias, &own) && own.quality == NAME_EXACT &&
            own.module == frame->module)
            text_replace(&frame->name, text_ref(own.name));
        frame_clear(&own);
        return;
    }
}

// Returns the symbol that covers `address`, if one does.
static const Symbol *name_procedure(const NameSources *sources, uint64_t address,
                                    uint64_t procedure, Frame *frame) {
    const Binary *binary = sources->index->binary;
    ipe_name(sources->ipe, address, procedure, frame);
    if (sources->dwarf)
        dwarf_name_haskell(sources->dwarf, address, procedure, frame);
    const GArray *symbols = sources->symbols;
    const Symbol *symbol = symbol_name_haskell(symbols, binary, address, procedure, frame);
    if (!symbol && sources->recovered) {
        symbols = sources->recovered->symbols;
        symbol = symbol_name_haskell(symbols, binary, address, procedure, frame);
    }
    if (symbol)
        name_by_alias(symbols, binary, symbol, frame);
    return symbol;
}

// The frame keeps its own source position, since the binding's is that of other code.
static void name_by_binding(const NameSources *sources, uint64_t entry, Frame *frame) {
    Frame top = {.kind = FRAME_HASKELL};
    if (!name_procedure(sources, entry, entry, &top))
        symbol_name_exposed(sources->symbols, sources->index, entry, &top);
    if (top.kind == FRAME_HASKELL && top.quality > frame->quality) {
        text_replace(&frame->name, text_ref(top.name));
        text_replace(&frame->module, text_ref(top.module));
        text_replace(&frame->package, text_ref(top.package));
        frame->quality = top.quality;
    }
    if (!frame->symbol)
        frame->symbol = text_ref(top.symbol);
    frame_clear(&top);
}

static void name_by_module(const Module *module, Frame *frame) {
    if (module->certainty == MODULE_CERTAIN) {
        frame_name_haskell(frame, module->name, NULL);
        text_replace(&frame->package, spell_package(module->unit));
    } else if (frame->quality < NAME_MODULE) {
        text_replace(&frame->package, spell_package(module->unit));
        text_replace(&frame->module,
                     text_format("~%s", module->certainty == MODULE_GUESSED ? module->name
                                                                            : frame->package));
        text_replace(&frame->name, text_ref(frame->module));
        frame->quality = NAME_GUESSED;
    }
}

static void name_as_private(Place place, Frame *frame) {
    // Tags differ only within a module, and a package's name stands for several.
    uint16_t salt = place.module->certainty == MODULE_DOUBTFUL && frame->quality == NAME_GUESSED
                        ? (uint16_t)g_str_hash(place.module->name)
                        : 0;
    g_autoptr(GString) name = g_string_new(frame->module);
    g_string_append_printf(name, PRIVATE_OPENING "%04x", place.binding->tag ^ salt);
    for (size_t i = 0; i < place.binding->user_count; i++) {
        g_string_append(name, i == 0 ? PRIVATE_USERS_OPENING : PRIVATE_USERS_SEPARATOR);
        g_string_append(name, place.binding->users[i]);
    }
    text_replace(&frame->name, text_format("%s)", name->str));
}

static bool name_by_place(NameSources *sources, uint64_t address, bool may_defer, Frame *frame) {
    Place place = frame->quality < NAME_EXACT
                      ? module_map_find(sources->modules, address, may_defer)
                      : (Place){module_map_likeliest(sources->modules, address)};
    if (place.binding)
        name_by_binding(sources, place.binding->entry, frame);
    if (!place.module)
        return !place.is_pending;
    if (frame->quality < NAME_EXACT)
        name_by_module(place.module, frame);
    if (place.binding && place.binding->method && frame->quality < NAME_EXACT)
        frame_name_haskell(frame, place.module->name, place.binding->method);
    if (place.binding && frame->quality < NAME_EXACT)
        name_as_private(place, frame);
    // DWARF, exposed symbols and older info-table maps do not say which unit a module is in.
    if (!frame->package && g_strcmp0(frame->module, place.module->name) == 0)
        frame->package = spell_package(place.module->unit);
    return !place.is_pending;
}

bool haskell_name(NameSources *sources, Location *location, bool may_defer, Frame *frame) {
    const Binary *binary = sources->index->binary;
    uint64_t address = binary_base(binary) + location->offset;
    uint64_t procedure = binary_base(binary) + location->procedure;
    Memory memory = binary_memory(binary);
    const char *by_type = info_runtime_frame_name(info_frame_shape(&memory, procedure).type);
    if (by_type || code_index_in_runtime(sources->index, address, true))
        frame->kind = FRAME_RUNTIME;

    const Symbol *symbol = name_procedure(sources, address, procedure, frame);
    bool is_final =
        frame->kind == FRAME_RUNTIME || name_by_place(sources, address, may_defer, frame);
    if (!frame->name && by_type && is_in_first_block(binary, procedure, address)) {
        frame->name = text_new(by_type);
        frame->quality = NAME_EXACT;
    }
    // Cmm code need not have an info table, so the table below it may be a neighbour's.
    if (symbol && symbol->address > procedure)
        procedure = symbol->address;
    location->procedure = procedure - binary_base(binary);
    if (binary_at(binary, address, 1))
        location->role =
            frame->kind == FRAME_RUNTIME ? role_of(binary, address, procedure) : ROLE_CODE;
    return is_final;
}
