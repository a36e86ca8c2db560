// What every file needs: GLib, fixed-width types, the error convention and scoped descriptors.
#pragma once

#include <glib.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)

typedef enum {
    ERROR_FAILED,
    ERROR_USAGE,       // the command line is wrong
    ERROR_UNAVAILABLE, // the kernel refuses or lacks a facility, and another may serve
} ErrorKind;

// Sets `error` to a message that names the cause and the fix. Always returns false.
bool fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool fail_as(GError **error, ErrorKind kind, const char *format, ...) G_GNUC_PRINTF(3, 4);

// Closes `*fd` unless it is negative, and keeps errno.
void fd_close(int *fd);
int fd_steal(int *fd);
#define auto_fd __attribute__((cleanup(fd_close))) int

// Visits the elements of a GPtrArray, which must not change meanwhile, as `type name`.
#define FOR_EACH(type, name, array)                                                                \
    for (__typeof__(type) *name##_slot = (void *)(array)->pdata, name = NULL;                      \
         (array)->len > 0 && (void **)name##_slot < (array)->pdata + (array)->len &&               \
         ((name) = *name##_slot, true);                                                            \
         name##_slot++)

// Visits the elements of a GArray, which must not change meanwhile, as `type *name`. An empty array
// may have no memory, and C allows no arithmetic on a null pointer, so its length is tested first.
#define FOR_EACH_ELEMENT(type, name, array)                                                        \
    for (__typeof__(type) *name = (void *)(array)->data;                                           \
         (array)->len > 0 && (name) < (__typeof__(type) *)(array)->data + (array)->len; (name)++)

// `value` times a ratio, with no overflow on the way; 0 if that has no denominator.
static inline uint64_t scaled(uint64_t value, uint64_t times, uint64_t over) {
    return over ? (uint64_t)((unsigned __int128)value * times / over) : 0;
}

// Three-way comparison, for sorting.
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

// For an array sorted by a leading uint64_t: how many elements have a key of at most `key`.
size_t count_at_or_below(const GArray *sorted, uint64_t key);
int compare_leading_key(const void *a, const void *b);

// Integer keys for GHashTable.
static inline void *as_key(uint64_t value) {
    return GSIZE_TO_POINTER(value);
}
