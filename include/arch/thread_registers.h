// The registers of a stopped thread, from ptrace or from a core file.
#pragma once

#include "arch/abi.h"
#include "arch/registers.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    Registers general;
    uint64_t thread_pointer; // see Abi
    bool is_64_bit;
    Architecture architecture;
} ThreadRegisters;
