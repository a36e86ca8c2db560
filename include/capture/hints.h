// The table of code_hints.h. All of this process's capturers read the one copy here, on any thread.
// Only the main thread writes.
#pragma once

#include "base/base.h"

#include "code_hints.h"

extern CodeHint capture_hints[CODE_HINT_COUNT];

void hints_put(HintKind kind, uint64_t code, uint64_t hint);
// From now on, writes go to the BPF program's table too. NULL ends that.
void hints_mirror_to(CodeHint *table);
void hints_forget(void);
