#include "analysis/query/lengths.h"

void lengths_set_percentiles(Lengths *lengths, GArray *seen) {
    if (seen->len == 0)
        return;
    g_array_sort(seen, compare_leading_key);
    lengths->p50 = g_array_index(seen, uint64_t, (seen->len - 1) / 2);
    lengths->p99 = g_array_index(seen, uint64_t, ((size_t)seen->len * 99 - 1) / 100);
    lengths->max = g_array_index(seen, uint64_t, seen->len - 1);
}
