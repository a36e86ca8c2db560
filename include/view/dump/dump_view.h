// A thread dump, as text or as JSON.
#pragma once

#include "inspect/thread_dump.h"

// Unless it `shows_all`, it leaves out idle managers, and keeps a large dump to two screens.
void dump_print_text(const ThreadDump *dump, bool raw, bool shows_all);
void dump_print_json(const ThreadDump *dump, bool raw);
