#include "agent/secrets.h"

#include <stddef.h>

const char *const secret_variables[] = {
    PYROSCOPE_USER_VARIABLE,
    PYROSCOPE_PASSWORD_VARIABLE,
    PYROSCOPE_TOKEN_VARIABLE,
    PYROSCOPE_TENANT_VARIABLE,
    "OTEL_EXPORTER_OTLP_HEADERS",
    "OTEL_EXPORTER_OTLP_PROFILES_HEADERS",
    NULL,
};
