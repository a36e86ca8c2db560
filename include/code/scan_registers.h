// In which registers a function of the garbage collector keeps what it works on. That is the C
// compiler's choice, and so is read from the function's code.
#pragma once

#include "code/site.h"

// Of the function that the site is in. Reads the code the first time.
const ScanRegisters *site_scan_registers(const Site *site);
