// Prints a binary's info-table map as tests/programs/Events.hs prints that of an eventlog.
#include "base/files.h"
#include "rts/files/ipe.h"

#include <stdio.h>

int main(int count, char **arguments) {
    auto_fd fd = open_regular_file(OWN_ROOT, arguments[1]);
    g_autoptr(Binary) binary = binary_open(fd);
    g_autoptr(IpeMap) map = ipe_map_read(binary);
    for (size_t i = 0; i < ipe_map_size(map); i++) {
        IpeEntry entry = ipe_map_entry(map, i);
        printf("%" PRIu64 " %s %s %s %s %.*s:%s\n", entry.code - ipe_map_entry(map, 0).code,
               entry.table_name, entry.haskell_type, entry.label, entry.module,
               (int)entry.file.size, (const char *)entry.file.data, entry.span);
    }
    return 0;
}
