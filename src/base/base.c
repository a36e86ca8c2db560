#include "base/base.h"

#include <errno.h>
#include <unistd.h>

static void G_GNUC_PRINTF(3, 0)
    set_error(GError **error, ErrorKind kind, const char *format, va_list arguments) {
    GQuark domain = g_quark_from_static_string("ghc-spy");
    g_propagate_error(error, g_error_new_valist(domain, (int)kind, format, arguments));
}

bool fail(GError **error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    set_error(error, ERROR_FAILED, format, arguments);
    va_end(arguments);
    return false;
}

bool fail_as(GError **error, ErrorKind kind, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    set_error(error, kind, format, arguments);
    va_end(arguments);
    return false;
}

void fd_close(int *fd) {
    if (*fd < 0)
        return;
    int saved = errno;
    close(fd_steal(fd));
    errno = saved;
}

int fd_steal(int *fd) {
    int taken = *fd;
    *fd = -1;
    return taken;
}

int compare_leading_key(const void *a, const void *b) {
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

size_t count_at_or_below(const GArray *sorted, uint64_t key) {
    size_t stride = g_array_get_element_size((GArray *)sorted);
    size_t low = 0;
    // Without a branch on the comparison, which cannot be predicted.
    for (size_t count = sorted->len; count > 0; count /= 2) {
        bool is_below = *(const uint64_t *)(sorted->data + (low + count / 2) * stride) <= key;
        low += is_below ? (count + 1) / 2 : 0;
    }
    return low;
}
