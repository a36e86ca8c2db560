// Delivery of OpenTelemetry profiles over HTTP, set up by the standard OTEL_* variables.
#pragma once

#include "agent/uploader.h"

// The `url` "env" stands for the endpoint that the variables name.
Destination *otlp_delivery_create(const char *url, const UploadOptions *options,
                                  const ProfileInfo *info, GError **error);
