// The tags that tell a module's private functions apart, and stay the same from build to build.
#pragma once

#include "rts/files/procedures.h"

// A hash of each binding's code, at the index of its top-level procedure.
uint64_t *binding_hashes(const ProcedureTable *table);
// A hash of the string at `address`, or 0 if that is not among the file's constants.
uint64_t constant_string_hash(const Binary *binary, uint64_t address);
// A tag for each binding, at the index of its top-level procedure. No two are equal, unless there
// are too many for that.
uint16_t *binding_tags(const Binary *binary, const ProcedureTable *table);
