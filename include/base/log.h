// Standard error: notices, and one live status line that they never overwrite.
#pragma once

#include "base/base.h"

void log_notice(const char *format, ...) G_GNUC_PRINTF(1, 2);

// Replaces the status line. Does nothing unless standard error is a terminal.
void log_status(const char *format, ...) G_GNUC_PRINTF(1, 2);
void log_clear_status(void);

// While a full-screen view owns the terminal, notices wait.
void log_hold(bool held);
