#include "fuzzer.h"

#include "agent/control.h"

#define LONGEST_MESSAGE (4 + 2 + 255 + 1)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autoptr(GByteArray) received = g_byte_array_new();
    for (size_t at = 0, step = 1 + size % 50; at < size; at += step) {
        append_bytes(received, data + at, MIN(step, size - at));
        while (control_take(received) != CONTROL_NONE)
            continue;
        g_assert(received->len < LONGEST_MESSAGE);
    }
    return 0;
}
