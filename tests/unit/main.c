#include "units.h"

#include "base/log.h"

#include <CUnit/Basic.h>
#include <unistd.h>

void unit_register(const char *file, const char *name, void (*test)(void)) {
    if (!CU_registry_initialized())
        CU_initialize_registry();
    CU_pSuite suite = CU_get_suite(file);
    CU_add_test(suite ? suite : CU_add_suite(file, NULL, NULL), name, test);
}

void check_text(const char *actual, const char *expected, const char *file, unsigned line) {
    g_autofree char *message = g_strdup_printf("'%s' should be '%s'", actual ? actual : "(null)",
                                               expected ? expected : "(null)");
    CU_assertImplementation(g_strcmp0(actual, expected) == 0, line, message, file, "", false);
}

int main(void) {
    log_hold(true); // many tests provoke notices
    CU_basic_set_mode(CU_BRM_NORMAL);
    CU_basic_run_tests();
    bool has_passed = CU_get_number_of_failures() == 0 && CU_get_number_of_tests_run() > 0;
    CU_cleanup_registry();
    return !has_passed;
}
