// An inspection as text or as JSON.
#pragma once

#include "inspect/inspection.h"

void inspection_print_text(const Inspection *inspection);
void inspection_print_json(const Inspection *inspection);
