#include "binary/debug_server.h"

#ifdef WITHOUT_NETWORK

bool debug_server_is_configured(void) {
    return false;
}

Binary *debug_server_fetch(const char *build_id, const atomic_bool *cancelled) {
    return NULL;
}

#else

#include <elfutils/debuginfod.h>

bool debug_server_is_configured(void) {
    const char *servers = g_getenv(DEBUGINFOD_URLS_ENV_VAR);
    return servers && *servers;
}

static int is_cancelled(debuginfod_client *client, long done, long total) {
    return *(const atomic_bool *)debuginfod_get_user_data(client);
}

Binary *debug_server_fetch(const char *build_id, const atomic_bool *cancelled) {
    bool is_hexadecimal = *build_id && !build_id[strspn(build_id, "0123456789abcdef")];
    debuginfod_client *client =
        is_hexadecimal && debug_server_is_configured() ? debuginfod_begin() : NULL;
    if (!client)
        return NULL;
    debuginfod_set_user_data(client, (void *)cancelled);
    debuginfod_set_progressfn(client, is_cancelled);
    auto_fd fd = debuginfod_find_debuginfo(client, (const unsigned char *)build_id, 0, NULL);
    debuginfod_end(client);
    g_autoptr(Binary) file = fd < 0 ? NULL : binary_open(fd);
    return file && strcmp(binary_id(file), build_id) == 0 ? g_steal_pointer(&file) : NULL;
}

#endif
