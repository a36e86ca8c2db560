// The live view: owns the terminal, and answers keys from GLib's default main context.
#pragma once

#include "collector/collector.h"

typedef struct Top Top;

// Fails unless standard input and output are a usable terminal.
bool top_check_terminal(GError **error);

// `quit` is called when the user asks to leave.
Top *top_create(Collector *collector, void (*quit)(void *context), void *context, GError **error);
// Restores the terminal.
void top_destroy(Top *top);

Sink top_sink(Top *top);
// Sampling is over, and the last view stays.
void top_show_end(Top *top, const char *reason);
bool top_is_open(const Top *top);
