// The runtime's code for calling an unknown function, which is in R1: stg_ap_* and stg_PAP_apply
// (rts/Apply.cmm, and what utils/genapply writes). It is known by its instructions, since a
// stripped runtime gets its names only later.
#pragma once

#include "code/image.h"

#define NOT_APPLY_CODE (-1)

// How many arguments the code that starts at `entry` applies R1 to. It may be the stub of an
// import. With none, it only evaluates R1.
int apply_code_arguments(Image *image, uint64_t entry);
// The same for the code of another file whose address is in `slot`.
int apply_code_of_import(Image *image, uint64_t slot);
// The same for an address anywhere in such code. 0 if that applies a partial application.
int apply_code_around(const Site *site);
