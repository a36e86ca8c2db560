// Prints the symbols of the functions that are taken for the collector's, found without them.
#include "base/files.h"
#include "binary/symbols.h"
#include "rts/files/code_index.h"

#include <stdio.h>

int main(int count, char **arguments) {
    auto_fd fd = open_regular_file(OWN_ROOT, arguments[1]);
    g_autoptr(CodeIndex) index = code_index_create(binary_open(fd));
    g_autoptr(GArray) symbols = symbols_read(index->binary);
    const GArray *collectors = index->runtime->collectors;
    for (guint i = 0; i < collectors->len; i++)
        puts(symbols_at_or_below(symbols, g_array_index(collectors, Extent, i).start)->name);
    return 0;
}
