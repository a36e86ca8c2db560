#include "agent/pyroscope.h"

#include "agent/secrets.h"
#include "base/clock.h"
#include "export/pprof.h"

// The server's default limits for one profile.
#define MAX_PROFILE_BYTES (4 * MIB)
#define MAX_PROFILE_ROWS 16000
#define MAX_DEPTH 1000

#define SERVICE_KEY "service_name"
#define NAME_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_.-"

// The syntax name{key=value,...} has no escapes.
static char *query_for(const Uploader *uploader, const ProfilePart *part) {
    g_autofree char *service = g_strdup(part->rows[0]->process->name);
    g_autoptr(GString) labels = g_string_new(NULL);
    for (guint i = 0; i < uploader->attributes->len; i += 2) {
        const char *key = uploader->attributes->pdata[i];
        g_autofree char *value = text_printable(uploader->attributes->pdata[i + 1]);
        if (strcmp(key, SERVICE_KEY) == 0) {
            g_free(service);
            service = g_steal_pointer(&value);
        } else {
            g_string_append_printf(labels, "%s%s=%s", labels->len ? "," : "", key,
                                   g_strdelimit(value, "{},=", '_'));
        }
    }
    g_autofree char *name = g_strdup_printf(
        "%s{%s}", service ? g_strcanon(service, NAME_CHARACTERS, '_') : "unknown", labels->str);
    g_autofree char *escaped = g_uri_escape_string(name, NULL, false);
    return g_strdup_printf(
        "name=%s&from=%" PRIu64 "&until=%" PRIu64 "&format=pprof&spyName=ghc-spy", escaped,
        part->start / SECOND, (part->start + part->duration + SECOND - 1) / SECOND);
}

// A profile that would be too large goes in parts, which the server adds up.
static void upload_service(Uploader *uploader, ProfilePart whole) {
    size_t size = MAX_PROFILE_ROWS;
    for (size_t done = 0; done < whole.row_count;) {
        ProfilePart part = whole;
        part.rows += done;
        part.row_count = MIN(size, whole.row_count - done);
        g_autoptr(GBytes) plain = pprof_encode(&part);
        if (g_bytes_get_size(plain) > MAX_PROFILE_BYTES && part.row_count > 1) {
            size = part.row_count / 2;
            continue;
        }
        courier_send(uploader->courier, query_for(uploader, &part), bytes_gzipped(plain));
        done += part.row_count;
    }
}

static int compare_process_names(const void *a, const void *b) {
    return g_strcmp0((*(StackRow *const *)a)->process->name,
                     (*(StackRow *const *)b)->process->name);
}

static void upload(Uploader *uploader, const ProfilePart *whole) {
    bool is_one_service =
        g_ptr_array_find_with_equal_func(uploader->attributes, SERVICE_KEY, g_str_equal, NULL);
    g_autofree StackRow **rows = g_memdup2(whole->rows, whole->row_count * sizeof(void *));
    qsort(rows, whole->row_count, sizeof(void *), compare_process_names);
    ProfilePart part = *whole;
    part.max_depth = MAX_DEPTH;
    for (size_t first = 0, end = 0; first < whole->row_count; first = end) {
        while (end < whole->row_count &&
               (is_one_service || rows[end]->process->name == rows[first]->process->name))
            end++;
        part.rows = rows + first;
        part.row_count = end - first;
        upload_service(uploader, part);
    }
}

static bool retries(long status) {
    return status == 408 || status == 429 || status / 100 == 5;
}

static bool add_credentials(HttpSettings *http, GError **error) {
    const char *user = setting_of(PYROSCOPE_USER_VARIABLE);
    const char *token = setting_of(PYROSCOPE_TOKEN_VARIABLE);
    const char *tenant = setting_of(PYROSCOPE_TENANT_VARIABLE);
    g_autofree char *pair =
        g_strconcat(or_empty(user), ":", setting_of(PYROSCOPE_PASSWORD_VARIABLE), NULL);
    g_autofree char *encoded = g_base64_encode((const guchar *)pair, strlen(pair));
    g_autofree char *proof = g_strconcat(user ? "Basic " : "Bearer ", user ? encoded : token, NULL);
    return ((!user && !token) || http_settings_add_header(http, "Authorization", proof,
                                                          PYROSCOPE_TOKEN_VARIABLE, error)) &&
           (!tenant || http_settings_add_header(http, "X-Scope-OrgID", tenant,
                                                PYROSCOPE_TENANT_VARIABLE, error));
}

Destination *pyroscope_create(const char *url, const UploadOptions *options,
                              const ProfileInfo *info, GError **error) {
    g_auto(HttpSettings) http = {0};
    if (!http_settings_init(&http, "--pyroscope", url, error) || !add_credentials(&http, error))
        return NULL;
    http_settings_extend_path(&http, "/ingest");
    http_settings_add_header(&http, "Content-Type", "application/octet-stream", "", NULL);
    http.authority_file = g_strdup(options->authority_file);
    Uploader *uploader = uploader_create(info);
    uploader->upload = upload;
    uploader->courier = courier_create(&http, retries);
    uploader_set_attribute(uploader, "host", g_get_host_name());
    uploader_add_labels(uploader, options);
    if (options->service)
        uploader_set_attribute(uploader, SERVICE_KEY, options->service);
    return &uploader->destination;
}
