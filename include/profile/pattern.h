// What the user gave to --focus, --hide or --only, as a test of frames.
#pragma once

#include "profile/frame.h"

typedef struct FramePattern FramePattern;

// What the user gave to the option `flag`, compiled; or NULL.
GRegex *regex_for(const char *flag, const char *source, GError **error);

// Matches any part of a function's name, or the whole name of its module or package.
FramePattern *frame_pattern_of_regex(const char *flag, const char *source, GError **error);
// Matches the frames of these packages or modules. Keeps a reference to `names`.
FramePattern *frame_pattern_of_packages(GPtrArray *names);
void frame_pattern_destroy(FramePattern *pattern);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FramePattern, frame_pattern_destroy)

bool frame_pattern_matches(FramePattern *pattern, const Frame *frame);
// Whether `name` is that of the frame's package or module.
bool frame_is_in(const Frame *frame, const char *name);
