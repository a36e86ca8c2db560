#include "fuzzer.h"

#include "binary/symbols.h"
#include "names/recovery/recovered_names.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autoptr(GBytes) encoded = g_bytes_new(data, size);
    g_autoptr(RecoveredNames) names = recovered_names_decode(encoded);
    for (uint64_t address = 1; names && address; address <<= 1) {
        symbols_covering(names->symbols, address);
        count_at_or_below(names->modules, address);
    }
    return 0;
}
