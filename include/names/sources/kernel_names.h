// Names for kernel addresses, from /proc/kallsyms.
#pragma once

#include "profile/frame.h"

typedef struct KernelNames KernelNames;

KernelNames *kernel_names_read(const char *kallsyms_path);
void kernel_names_destroy(KernelNames *names);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KernelNames, kernel_names_destroy)

// False if the kernel hides its addresses from us.
bool kernel_names_available(const KernelNames *names);
// Sets the location's frames. Its offset is from the start of the function, so that a recording
// does not reveal where the kernel was loaded.
void kernel_name(const KernelNames *names, uint64_t address, Location *location);
