#include "profile/combinators.h"

#define INSTANCE_OPENING " (instance "

bool frame_is_monad_method(const Frame *frame) {
    static const char *const classes[] = {"Functor ", "Applicative ", "Monad ", "Alternative "};
    const char *instance = strstr(or_empty(frame->name), INSTANCE_OPENING);
    for (size_t i = 0; instance && i < G_N_ELEMENTS(classes); i++) {
        if (g_str_has_prefix(instance + strlen(INSTANCE_OPENING), classes[i]))
            return true;
    }
    return false;
}

bool frame_is_combinator(const Frame *frame) {
    static const char *const packages[] = {
        "base",       "ghc-internal", "ghc-prim",      "containers", "bytestring", "transformers",
        "mtl",        "exceptions",   "unliftio-core", "resourcet",  "free",       "parsec",
        "megaparsec", "attoparsec",   "conduit",       "pipes",      "lens",       NULL};
    return g_strv_contains(packages, or_empty(frame->package)) ||
           strstr(or_empty(frame->name), INSTANCE_OPENING);
}
