// The differential page. That of one recording is export_html, in export/formats.h.
#pragma once

#include "profile/call_tree.h"

#include <stdio.h>

typedef struct {
    const CallTree *tree; // as tables show it: see profile/charge.h
    double scale;         // multiplies its weights
    const char *title;
    const CallTree *full_tree; // the same samples with every frame; or NULL
    // The noise of sampling in a scaled weight of 1. It grows with the weight's square root.
    double unit_noise;
} PageSide;

// `sides` are the earlier and the later. `notes` are sentences to show at the top, or NULL.
void html_write_difference(const PageSide sides[2], const EventInfo *event, const GPtrArray *notes,
                           FILE *out);
