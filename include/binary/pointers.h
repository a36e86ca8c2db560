// Reading pointers from a file's data as the dynamic linker would leave them.
#pragma once

#include "binary/binary.h"

typedef struct Pointers Pointers;

Pointers *pointers_create(const Binary *binary);
void pointers_destroy(Pointers *pointers);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pointers, pointers_destroy)

// The link-time address stored at `address`; 0 if it is unreadable or points into another file.
uint64_t pointers_read(const Pointers *pointers, uint64_t address);
// The symbol from another file whose address is stored at `address`, or NULL.
const char *pointers_import(const Pointers *pointers, uint64_t address);
