// Settings that may hold credentials: from the environment or a file, and given to no command.
#pragma once

#include "base/base.h"

#define PYROSCOPE_USER_VARIABLE "PYROSCOPE_BASIC_AUTH_USER"
#define PYROSCOPE_PASSWORD_VARIABLE "PYROSCOPE_BASIC_AUTH_PASSWORD"
#define PYROSCOPE_TOKEN_VARIABLE "PYROSCOPE_AUTH_TOKEN"
#define PYROSCOPE_TENANT_VARIABLE "PYROSCOPE_TENANT_ID"

// Ends with NULL.
extern const char *const secret_variables[];

// Reads NAME=VALUE lines, which then come before the environment.
bool settings_load(const char *path, GError **error);
// Gives a notice for each variable of the environment that has the prefix, but that we do not read.
void settings_check_environment(const char *prefix);
// NULL if it is unset or empty.
const char *setting_of(const char *variable);
