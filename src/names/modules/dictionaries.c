// The dictionary of an instance with no context is a static constructor, called `C:Class`, whose
// fields are the superclasses' dictionaries and then the methods in the order of the class:
//
//   $fMonadIO_closure:  C:Monad_con_info, $fApplicativeIO, >>=, >>, return
//
// A method that is a newtype around a function has a symbol such as $fMonadIO1, and so has any
// code that GHC floated out of one. Only the dictionary tells them apart.
#include "names/modules/dictionaries.h"

#include "names/instance_names.h"
#include "names/zcode.h"

#define MAX_DICTIONARY_FIELDS 8
#define CLASS_CONSTRUCTOR "C:"

// NULL unless the closure is a dictionary of a class of `base`, whose methods we know.
static char *class_of(const BindingsQuery *query, uint64_t closure) {
    uint64_t info = pointers_read(query->pointers, closure);
    const Symbol *table = info ? symbols_at_or_below(query->symbols, info) : NULL;
    const char *symbol =
        table && table->address == info ? table->name : pointers_import(query->pointers, closure);
    g_auto(HaskellSymbol) parsed = {0};
    return symbol && haskell_symbol_parse(symbol, &parsed) &&
                   g_str_has_prefix(parsed.module, "GHC.") &&
                   g_str_has_prefix(parsed.name, CLASS_CONSTRUCTOR)
               ? g_strdup(parsed.name + strlen(CLASS_CONSTRUCTOR))
               : NULL;
}

// A function with a symbol of another instance's may be just an equal one, which GHC has shared.
static bool may_be_own(const BindingsQuery *query, const Symbol *dictionary, uint64_t closure) {
    const Symbol *symbol = symbols_at_or_below(query->closures, closure);
    return !symbol || symbol->address != closure ||
           strncmp(symbol->name, dictionary->name, strlen(dictionary->name) - strlen("_closure")) ==
               0;
}

static void name_methods(const BindingsQuery *query, const Symbol *dictionary, MethodVisitor visit,
                         void *context) {
    g_autofree char *class = class_of(query, dictionary->address);
    g_auto(HaskellSymbol) parsed = {0};
    if (!class || !haskell_symbol_parse(dictionary->name, &parsed) ||
        !g_str_has_prefix(parsed.name, "$f") || !g_str_has_prefix(parsed.name + 2, class) ||
        strchr(parsed.name + 2, '$'))
        return;
    uint64_t fields = dictionary->address + WORD +
                      (code_index_is_profiled(query->index) ? PROFILING_HEADER_BYTES : 0);
    for (size_t i = 0; i < MAX_DICTIONARY_FIELDS; i++) {
        g_autofree char *method = class_method_at(class, i);
        uint64_t closure =
            pointers_read(query->pointers, fields + i * WORD) & ~(uint64_t)(WORD - 1);
        if (!method || !may_be_own(query, dictionary, closure))
            continue;
        g_autofree char *name =
            g_strdup_printf("%s (instance %s %s)", method, class, parsed.name + 2 + strlen(class));
        visit(context, closure, name);
    }
}

void dictionaries_name_methods(const BindingsQuery *query, MethodVisitor visit, void *context) {
    for (guint i = 0; i < query->closures->len; i++) {
        const Symbol *closure = &g_array_index(query->closures, Symbol, i);
        if (strstr(closure->name, "_zdf"))
            name_methods(query, closure, visit, context);
    }
}
