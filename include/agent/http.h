// POST requests, through libcurl. TLS is always verified, and redirections are not followed.
#pragma once

#include "base/bytes.h"

#include <stdatomic.h>

// All are owned, and any but `headers` may be NULL.
typedef struct {
    char *url;
    GPtrArray *headers; // "Name: value"
    char *authority_file;
    char *certificate_file;
    char *key_file;
    uint64_t timeout;
} HttpSettings;

typedef struct {
    long status; // 0 if there was no answer
    uint64_t retry_after;
    char problem[256]; // never holds a credential
    Bytes body;        // lasts until the client's next request
} HttpOutcome;

// Fails unless `url` is one that we can post to. `flag` is the option that gave it.
bool http_settings_init(HttpSettings *settings, const char *flag, const char *url, GError **error);
void http_settings_clear(HttpSettings *settings);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HttpSettings, http_settings_clear)

// `origin` names where the header came from, since an error must not show its value.
bool http_settings_add_header(HttpSettings *settings, const char *name, const char *value,
                              const char *origin, GError **error);
// Adds `path` to the URL's own, unless that ends with it already.
void http_settings_extend_path(HttpSettings *settings, const char *path);

typedef struct HttpClient HttpClient;

// For one thread. Both arguments must outlive it.
HttpClient *http_client_create(const HttpSettings *settings, const atomic_bool *cancelled);
void http_client_destroy(HttpClient *client);

// `query` may be NULL.
HttpOutcome http_post(HttpClient *client, const char *query, GBytes *body);
