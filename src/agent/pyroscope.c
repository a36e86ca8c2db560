#include "agent/pyroscope.h"

#include "agent/secrets.h"
#include "base/clock.h"
#include "base/log.h"
#include "export/pprof.h"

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

static GBytes *encode(const Uploader *uploader, const ProfilePart *part) {
    return pprof_encode(part);
}

static AnswerMeaning read_answer(const HttpOutcome *outcome) {
    long status = outcome->status;
    if (status / 100 == 2)
        return ANSWER_TAKEN;
    return status == 408 || status == 429 || status / 100 == 5 ? ANSWER_TRY_AGAIN : ANSWER_REFUSED;
}

// systemd and docker --env-file take a comment at the end of a line for part of the value.
static bool check_no_comment(const char *variable, GError **error) {
    const char *value = or_empty(setting_of(variable));
    return (!strstr(value, " #") && !strstr(value, "\t#")) ||
           fail(error, "%s seems to end in a comment; put that on a line of its own", variable);
}

static bool check_credentials(GError **error) {
    bool has_user = setting_of(PYROSCOPE_USER_VARIABLE);
    bool has_password = setting_of(PYROSCOPE_PASSWORD_VARIABLE);
    if (has_password && !has_user)
        return fail(error, PYROSCOPE_PASSWORD_VARIABLE
                    " is set, but no user; set " PYROSCOPE_USER_VARIABLE " too");
    if (has_user && !has_password)
        log_notice(PYROSCOPE_USER_VARIABLE
                   " goes with an empty password, since " PYROSCOPE_PASSWORD_VARIABLE
                   " is not set");
    if (!has_user && !setting_of(PYROSCOPE_TOKEN_VARIABLE))
        settings_check_environment("PYROSCOPE_");
    return check_no_comment(PYROSCOPE_USER_VARIABLE, error) &&
           check_no_comment(PYROSCOPE_TOKEN_VARIABLE, error) &&
           check_no_comment(PYROSCOPE_TENANT_VARIABLE, error);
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
    if (!http_settings_init(&http, "--pyroscope", url, error) || !check_credentials(error) ||
        !add_credentials(&http, error))
        return NULL;
    http_settings_extend_path(&http, "/ingest");
    http_settings_add_header(&http, "Content-Type", "application/octet-stream", "", NULL);
    http.authority_file = g_strdup(options->authority_file);
    Uploader *uploader = uploader_create(info);
    uploader->encode = encode;
    uploader->query_for = query_for;
    uploader->compresses = true;
    uploader->sender = sender_create(&http, read_answer);
    uploader_set_attribute(uploader, "host", g_get_host_name());
    uploader_add_labels(uploader, options);
    if (options->service)
        uploader_set_attribute(uploader, SERVICE_KEY, options->service);
    // A request names one service, which unless it is given is the program's name.
    uploader->separates_programs =
        !g_ptr_array_find_with_equal_func(uploader->attributes, SERVICE_KEY, g_str_equal, NULL);
    return &uploader->destination;
}
