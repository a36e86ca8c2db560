// UNIT_TEST(name) { ... } defines a test, in a suite named after its file.
#pragma once

#include "base/base.h"

#include <CUnit/CUnit.h>

void unit_register(const char *file, const char *name, void (*test)(void));

#define UNIT_TEST(name)                                                                            \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void register_##name(void) {                               \
        unit_register(__FILE__, #name, name);                                                      \
    }                                                                                              \
    static void name(void)

// Either may be NULL.
void check_text(const char *actual, const char *expected, const char *file, unsigned line);
#define CHECK_TEXT(actual, expected) check_text(actual, expected, __FILE__, __LINE__)
// The same, and frees `actual`.
#define CHECK_NEW_TEXT(actual, expected)                                                           \
    do {                                                                                           \
        char *owned = actual;                                                                      \
        CHECK_TEXT(owned, expected);                                                               \
        g_free(owned);                                                                             \
    } while (0)
