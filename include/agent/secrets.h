// The environment variables that may hold credentials, which no launched command is given.
#pragma once

#define PYROSCOPE_USER_VARIABLE "PYROSCOPE_BASIC_AUTH_USER"
#define PYROSCOPE_PASSWORD_VARIABLE "PYROSCOPE_BASIC_AUTH_PASSWORD"
#define PYROSCOPE_TOKEN_VARIABLE "PYROSCOPE_AUTH_TOKEN"
#define PYROSCOPE_TENANT_VARIABLE "PYROSCOPE_TENANT_ID"

// Ends with NULL.
extern const char *const secret_variables[];
