#include "units.h"

#include "agent/control.h"

#define MESSAGE(number) "\xf0\x9e\x97\x8c\0\x12ghc-stack-profiler" number

UNIT_TEST(commands_are_found_however_the_bytes_are_split) {
    static const char stream[] = "noise\xf0\x9e" MESSAGE(
        "\2") "\xf0\x9e\x97\x8c\0\x0f"
              "eventlog-socket\1" MESSAGE("\7") "\xf0\x9e\x97\x8c\x09" MESSAGE("\1");
    for (size_t step = 1; step < sizeof stream; step++) {
        g_autoptr(GByteArray) received = g_byte_array_new();
        g_autoptr(GString) commands = g_string_new(NULL);
        for (size_t at = 0; at < sizeof stream - 1; at += step) {
            append_bytes(received, stream + at, MIN(step, sizeof stream - 1 - at));
            for (ControlCommand command; (command = control_take(received));)
                g_string_append(commands, command == CONTROL_START ? "start " : "stop ");
        }
        CHECK_TEXT(commands->str, "stop start ");
        CU_ASSERT_EQUAL(received->len, 0);
    }
}
