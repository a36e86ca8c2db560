#include "process/descriptors.h"

#include "base/containers.h"
#include "process/peers.h"
#include "profile/metrics.h"

#include <dirent.h>
#include <fcntl.h>

#define SAMPLED 15

GArray *descriptors_list(int directory) {
    GArray *numbers = ARRAY_OF(uint32_t, NULL);
    DIR *listing = fdopendir(openat(directory, "fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        uint32_t number = (uint32_t)g_ascii_strtoull(entry->d_name, NULL, 10);
        if (g_ascii_isdigit(*entry->d_name))
            g_array_append_val(numbers, number);
    }
    if (listing)
        closedir(listing);
    return numbers;
}

// From Linux 6.2 the folder's size is their number.
uint64_t descriptors_count(int directory) {
    struct stat status;
    if (fstatat(directory, "fd", &status, 0) == 0 && status.st_size > 0)
        return (uint64_t)status.st_size;
    g_autoptr(GArray) numbers = descriptors_list(directory);
    return numbers->len;
}

static const char *kind_of(Peers *peers, uint32_t number, const char *link) {
    if (g_str_has_prefix(link, "socket:"))
        return peers_is_connected_client(peers, number) ? DESCRIPTORS_OF_CLIENTS : "sockets";
    return *link == '/'                      ? "files"
           : g_str_has_prefix(link, "pipe:") ? "pipes"
           : *link                           ? "event or timer descriptors"
                                             : NULL;
}

static const char *majority_of(const char *const texts[SAMPLED]) {
    for (size_t i = 0; i < SAMPLED; i++) {
        size_t equal = 0;
        for (size_t j = 0; j < SAMPLED; j++)
            equal += g_strcmp0(texts[i], texts[j]) == 0;
        if (equal > SAMPLED / 2)
            return texts[i];
    }
    return NULL;
}

// The kernel gives out the lowest free number, so those that pile up fill the numbers up to their
// count. The steps are uneven, since a program may leak two kinds by turns.
CommonDescriptors descriptors_commonest(pid_t pid, int directory, uint64_t count) {
    g_autoptr(Peers) peers = peers_create(pid, (PeerOracle){0});
    g_autoptr(GPtrArray) links = g_ptr_array_new_with_free_func(g_free);
    const char *kinds[SAMPLED];
    for (uint32_t i = 0; i < SAMPLED; i++) {
        uint32_t number = (uint32_t)(count - 1 - i * 0x9e3779b9U % (count / 2 + 1));
        g_autofree char *name = g_strdup_printf("fd/%u", number);
        g_ptr_array_add(links, procfs_read_link(directory, name));
        kinds[i] = kind_of(peers, number, or_empty(links->pdata[i]));
    }
    return (CommonDescriptors){majority_of(kinds),
                               g_strdup(majority_of((const char *const *)links->pdata))};
}
