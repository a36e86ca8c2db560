#include "agent/http.h"

#include "base/clock.h"
#include "base/text.h"

#define USUAL_TIMEOUT (10 * SECOND)
#define MAX_KEPT_ANSWER_BYTES (64 * KIB)
#define HEADER_NAME_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "!#$%&'*+-.^_`|~"

#ifdef WITHOUT_NETWORK

static bool start_library(const char *flag, GError **error) {
    return fail_as(error, ERROR_USAGE,
                   "this static build cannot use %s; use --output-dir, or the packaged ghc-spy",
                   flag);
}

HttpClient *http_client_create(const HttpSettings *settings, const atomic_bool *cancelled) {
    return NULL;
}

void http_client_destroy(HttpClient *client) {}

HttpOutcome http_post(HttpClient *client, const char *query, GBytes *body) {
    return (HttpOutcome){.problem = "this build has no network support"};
}

#else

#include <curl/curl.h>

struct HttpClient {
    const HttpSettings *settings;
    CURL *handle;
    struct curl_slist *headers;
    GByteArray *answer;
};

static bool start_library(const char *flag, GError **error) {
    return curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK ||
           fail(error, "libcurl does not start, so %s cannot work; reinstall it", flag);
}

// An answer may repeat what we sent, credentials too, so it is never shown.
static size_t keep_answer(const char *data, size_t size, size_t count, void *context) {
    GByteArray *answer = context;
    append_bytes(answer, data, MIN(size * count, MAX_KEPT_ANSWER_BYTES - answer->len));
    return size * count;
}

static int is_cancelled(void *cancelled, curl_off_t to_receive, curl_off_t received,
                        curl_off_t to_send, curl_off_t sent) {
    return *(const atomic_bool *)cancelled;
}

HttpClient *http_client_create(const HttpSettings *settings, const atomic_bool *cancelled) {
    HttpClient *client = g_new(HttpClient, 1);
    *client = (HttpClient){settings, curl_easy_init(), curl_slist_append(NULL, "Expect:"),
                           g_byte_array_new()};
    FOR_EACH (const char *, header, settings->headers)
        client->headers = curl_slist_append(client->headers, header);
    CURL *handle = client->handle;
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, client->headers);
    curl_easy_setopt(handle, CURLOPT_USERAGENT, "ghc-spy/" VERSION);
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_TIMEOUT_MS, (long)(settings->timeout / MILLISECOND));
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, keep_answer);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, client->answer);
    curl_easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, is_cancelled);
    curl_easy_setopt(handle, CURLOPT_XFERINFODATA, cancelled);
    curl_easy_setopt(handle, CURLOPT_SSLCERT, settings->certificate_file);
    curl_easy_setopt(handle, CURLOPT_SSLKEY, settings->key_file);
    if (settings->authority_file)
        curl_easy_setopt(handle, CURLOPT_CAINFO, settings->authority_file);
    return client;
}

void http_client_destroy(HttpClient *client) {
    curl_easy_cleanup(client->handle);
    curl_slist_free_all(client->headers);
    g_byte_array_unref(client->answer);
    g_free(client);
}

HttpOutcome http_post(HttpClient *client, const char *query, GBytes *body) {
    CURL *handle = client->handle;
    g_autofree char *url = g_strconcat(client->settings->url, query ? "?" : NULL, query, NULL);
    curl_easy_setopt(handle, CURLOPT_URL, url);
    curl_easy_setopt(handle, CURLOPT_POSTFIELDS, g_bytes_get_data(body, NULL));
    curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)g_bytes_get_size(body));
    g_byte_array_set_size(client->answer, 0);
    CURLcode result = curl_easy_perform(handle);
    HttpOutcome outcome = {.body = bytes_of_array(client->answer)};
    curl_off_t seconds = 0;
    curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &outcome.status);
    // A final status counts even if the rest of the answer is lost, for the server has had the
    // profile. But one such as 100 Continue only says that an answer is to come.
    if (outcome.status < 200)
        outcome.status = 0;
    curl_easy_getinfo(handle, CURLINFO_RETRY_AFTER, &seconds);
    outcome.retry_after = (uint64_t)CLAMP(seconds, 0, 3600) * SECOND;
    if (outcome.status)
        g_snprintf(outcome.problem, sizeof outcome.problem, "HTTP status %ld", outcome.status);
    else
        g_snprintf(outcome.problem, sizeof outcome.problem, "%s%s", curl_easy_strerror(result),
                   result == CURLE_PEER_FAILED_VERIFICATION ? " (name its authority with --ca-file)"
                                                            : "");
    return outcome;
}

#endif

bool http_settings_init(HttpSettings *settings, const char *flag, const char *url, GError **error) {
    *settings = (HttpSettings){g_strdup(url), g_ptr_array_new_with_free_func(g_free),
                               .timeout = USUAL_TIMEOUT};
    g_autoptr(GUri) parsed = g_uri_parse(url, G_URI_FLAGS_ENCODED, NULL);
    if (strchr(url, '@') && (!parsed || g_uri_get_userinfo(parsed)))
        return fail_as(error, ERROR_USAGE,
                       "the URL of %s holds credentials, which other users could read; put them in "
                       "the environment or in --credentials FILE",
                       flag);
    if (!parsed || !*or_empty(g_uri_get_host(parsed)) || strpbrk(url, "?# ") ||
        !g_strv_contains((const char *[]){"http", "https", NULL}, g_uri_get_scheme(parsed)))
        return fail_as(error, ERROR_USAGE,
                       "%s needs a plain HTTP address; give one such as http://localhost:%s", flag,
                       strstr(flag, "otlp") ? "4318" : "4040");
    return start_library(flag, error);
}

void http_settings_clear(HttpSettings *settings) {
    g_free(settings->url);
    g_clear_pointer(&settings->headers, g_ptr_array_unref);
    g_free(settings->authority_file);
    g_free(settings->certificate_file);
    g_free(settings->key_file);
}

bool http_settings_add_header(HttpSettings *settings, const char *name, const char *value,
                              const char *origin, GError **error) {
    bool is_valid = *name && !name[strspn(name, HEADER_NAME_CHARACTERS)];
    for (const char *at = value; *at; at++)
        is_valid &= !g_ascii_iscntrl(*at);
    if (is_valid)
        g_ptr_array_add(settings->headers, g_strdup_printf("%s: %s", name, value));
    return is_valid ||
           fail(error, "%s holds a character that no HTTP header may; remove it", origin);
}

void http_settings_extend_path(HttpSettings *settings, const char *path) {
    g_autofree char *base = settings->url;
    while (g_str_has_suffix(base, "/"))
        base[strlen(base) - 1] = '\0';
    settings->url = g_strconcat(base, g_str_has_suffix(base, path) ? "" : path, NULL);
}
