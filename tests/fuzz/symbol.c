#include "fuzzer.h"

#include "names/sources/symbol_names.h"
#include "names/spelling.h"
#include "names/zcode.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autofree char *symbol = g_strndup((const char *)data, size);
    g_auto(HaskellSymbol) parsed = {0};
    if (haskell_symbol_parse(symbol, &parsed)) {
        g_free(spell_binding(parsed.name));
        text_unref(spell_package(parsed.unit));
    }
    g_free(spell_binding(symbol));
    g_free(module_of_source_file(symbol));
    text_unref(symbol_demangled(symbol));
    g_autofree char *fitted = text_fitted(symbol, size % 40);
    g_assert(g_utf8_validate(fitted, -1, NULL) && text_columns(fitted) <= size % 40);
    return 0;
}
