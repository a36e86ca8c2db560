#include "agent/otlp_delivery.h"

#include "agent/secrets.h"
#include "base/clock.h"
#include "export/otlp.h"

#define PROFILES_PATH "/v1development/profiles"
#define USUAL_ENDPOINT "http://localhost:4318"
#define GENERAL "OTEL_EXPORTER_OTLP_"
#define SPECIFIC GENERAL "PROFILES_"

// The variable for profiles comes before that for all signals.
static const char *exporter_setting(const char *name) {
    g_autofree char *specific = g_strconcat(SPECIFIC, name, NULL);
    g_autofree char *general = g_strconcat(GENERAL, name, NULL);
    return setting_of(specific) ? setting_of(specific) : setting_of(general);
}

// "key=value,key=value", percent-encoded, as keys and values in turn.
static GPtrArray *parse_pairs(const char *list, const char *variable, GError **error) {
    g_autoptr(GPtrArray) pairs = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) items = g_strsplit(or_empty(list), ",", -1);
    for (char **item = items; *item; item++) {
        if (!*g_strstrip(*item))
            continue;
        g_auto(GStrv) parts = g_strsplit(*item, "=", 2);
        char *value = parts[1] ? g_uri_unescape_string(g_strstrip(parts[1]), NULL) : NULL;
        if (!value) {
            fail(error, "%s is malformed; write key=value,key=value, with %% only in escapes",
                 variable);
            return NULL;
        }
        g_ptr_array_add(pairs, g_strdup(g_strstrip(parts[0])));
        g_ptr_array_add(pairs, value);
    }
    return g_steal_pointer(&pairs);
}

static bool set_endpoint(HttpSettings *http, const char *url, GError **error) {
    bool is_from_environment = strcmp(url, "env") == 0;
    if (is_from_environment)
        url = exporter_setting("ENDPOINT") ? exporter_setting("ENDPOINT") : USUAL_ENDPOINT;
    if (!http_settings_init(http, "--otlp", url, error))
        return false;
    if (!is_from_environment || !setting_of(SPECIFIC "ENDPOINT"))
        http_settings_extend_path(http, PROFILES_PATH);
    const char *protocol = exporter_setting("PROTOCOL");
    return !protocol || strcmp(protocol, "http/protobuf") == 0 ||
           fail(error, "only http/protobuf is spoken, not %s; set " SPECIFIC "PROTOCOL to that",
                protocol);
}

static bool set_up_transport(HttpSettings *http, const UploadOptions *options, bool compresses,
                             GError **error) {
    g_autoptr(GPtrArray) headers =
        parse_pairs(exporter_setting("HEADERS"), GENERAL "HEADERS", error);
    for (guint i = 0; headers && i < headers->len; i += 2) {
        if (!http_settings_add_header(http, headers->pdata[i], headers->pdata[i + 1],
                                      GENERAL "HEADERS", error))
            return false;
    }
    if (!headers)
        return false;
    http_settings_add_header(http, "Content-Type", "application/x-protobuf", "", NULL);
    if (compresses)
        http_settings_add_header(http, "Content-Encoding", "gzip", "", NULL);
    http->authority_file = g_strdup(options->authority_file ? options->authority_file
                                                            : exporter_setting("CERTIFICATE"));
    http->certificate_file = g_strdup(exporter_setting("CLIENT_CERTIFICATE"));
    http->key_file = g_strdup(exporter_setting("CLIENT_KEY"));
    guint64 milliseconds = http->timeout / MILLISECOND;
    const char *timeout = exporter_setting("TIMEOUT");
    if (timeout && !g_ascii_string_to_unsigned(timeout, 10, 0, INT32_MAX, &milliseconds, NULL))
        return fail(error, GENERAL "TIMEOUT cannot be '%s'; give milliseconds", timeout);
    http->timeout = milliseconds * MILLISECOND;
    return true;
}

static GBytes *encode(const Uploader *uploader, const ProfilePart *part) {
    return otlp_encode(part, uploader->attributes);
}

// As the OTLP specification has it.
static AnswerMeaning read_answer(const HttpOutcome *outcome) {
    long status = outcome->status;
    if (status / 100 == 2)
        return otlp_answer_rejects(outcome->body) ? ANSWER_REJECTED : ANSWER_TAKEN;
    return status == 429 || (status >= 502 && status <= 504) ? ANSWER_TRY_AGAIN : ANSWER_REFUSED;
}

Destination *otlp_delivery_create(const char *url, const UploadOptions *options,
                                  const ProfileInfo *info, GError **error) {
    g_auto(HttpSettings) http = {0};
    bool compresses = g_strcmp0(exporter_setting("COMPRESSION"), "none") != 0;
    g_autoptr(GPtrArray) attributes =
        parse_pairs(setting_of("OTEL_RESOURCE_ATTRIBUTES"), "OTEL_RESOURCE_ATTRIBUTES", error);
    if (!attributes || !set_endpoint(&http, url, error) ||
        !set_up_transport(&http, options, compresses, error))
        return NULL;
    Uploader *uploader = uploader_create(info);
    uploader->encode = encode;
    uploader->compresses = compresses;
    uploader->sender = sender_create(&http, read_answer);
    uploader_set_attribute(uploader, "host.name", g_get_host_name());
    for (guint i = 0; i < attributes->len; i += 2)
        uploader_set_attribute(uploader, attributes->pdata[i], attributes->pdata[i + 1]);
    uploader_add_labels(uploader, options);
    const char *service = options->service ? options->service : setting_of("OTEL_SERVICE_NAME");
    if (service)
        uploader_set_attribute(uploader, "service.name", service);
    return &uploader->destination;
}
