// Delivery to Grafana Pyroscope: pprof, posted to /ingest.
#pragma once

#include "agent/uploader.h"

Destination *pyroscope_create(const char *url, const UploadOptions *options,
                              const ProfileInfo *info, GError **error);
