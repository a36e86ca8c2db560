// A thread dump as text or as JSON.
#pragma once

#include "inspect/thread_dump.h"

void dump_print_text(const ThreadDump *dump, bool raw);
void dump_print_json(const ThreadDump *dump, bool raw);
