// Names from the info-table map.
#pragma once

#include "profile/frame.h"
#include "rts/files/ipe.h"

// A return point takes its own label, else that of its procedure. Leaves `frame` alone if the
// procedure has no entry, so code after a mapped module is never claimed.
void ipe_name(const IpeMap *map, uint64_t address, uint64_t procedure, Frame *frame);
