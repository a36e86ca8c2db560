// Fits text to one screen. While a screen is open, standard output is held back in pieces, and the
// least valuable rows are dropped until the rest fits. At other times the marks do nothing.
#pragma once

#include "base/base.h"

#define SCREEN_LINES 45
#define SCREEN_COLUMNS 100 // at which longer lines are counted as folding

// What is printed before the first section, and after screen_keep, is always shown.
void screen_open(void);
void screen_keep(void);
// For the sections that follow. The Nth row of one is worth an Nth of this.
void screen_set_worth(double worth);
// A section begins, with a heading that is shown only if its first row is.
void screen_section(void);
void screen_row(void);
// A row that is worth as much as the Nth, from 1, wherever it stands.
void screen_ranked_row(unsigned rank);
// What follows qualifies the section's rows, and is shown if any of them is.
void screen_notes(void);
void screen_close(void);
