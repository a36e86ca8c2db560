// Sums each interval's samples, and has a protocol turn them into requests.
#pragma once

#include "agent/destination.h"
#include "agent/sender.h"
#include "export/message_builder.h"

// What the user has said of the profiles and of the way to the server.
typedef struct {
    const char *service; // NULL for each process's name
    GPtrArray *labels;   // of "KEY=VALUE"; may be NULL
    const char *authority_file;
} UploadOptions;

typedef struct Uploader Uploader;

struct Uploader {
    Destination destination;
    GBytes *(*encode)(const Uploader *uploader, const ProfilePart *part);
    char *(*query_for)(const Uploader *uploader, const ProfilePart *part); // may be NULL
    bool separates_programs; // a request may hold only processes of one name
    GPtrArray *attributes;   // keys and values in turn
    bool compresses;
    RequestSender *sender;

    const ProfileInfo *info;
    Selector *selector;
    // For each event, a StackTable: of a flow one for all, and of a snapshot one by each process's
    // id.
    GHashTable *tables[MAX_EVENTS];
    GHashTable *censuses; // those that the tables hold, by process and event
    uint64_t start;
};

// The caller sets the fields above the gap, to which `attributes` it adds.
Uploader *uploader_create(const ProfileInfo *info);

// Sets the attribute, in place of any earlier value.
void uploader_set_attribute(Uploader *uploader, const char *key, const char *value);
void uploader_add_labels(Uploader *uploader, const UploadOptions *options);

// Fails unless every label is KEY=VALUE, with a key that any server takes.
bool upload_options_check(const UploadOptions *options, GError **error);
