// Draws the live view with ncurses.
#pragma once

#include "profile/totals.h"
#include "view/top/live_profile.h"

typedef struct {
    const ProfileInfo *info;
    const char *state; // such as "paused", or NULL
    uint64_t lost;
    uint32_t event;
    TotalsKey key;
    bool shows_threads;
    bool sorts_by_total;
    bool since_start;
    bool is_typing;
    GString *search;
    GPtrArray *trail; // of Text: whose callers are shown, the last of them
    long cursor;      // drawing keeps it among the rows
    Text selected;    // set by drawing
} TopScreen;

void top_screen_draw(TopScreen *screen, LiveProfile *profile);
