#include "arch/machine.h"

#include "arch/x86_64/machine.h"

static const Machine *const machines[] = {&x86_64_machine};

const Machine *machine_find(unsigned elf_machine) {
    for (size_t i = 0; i < G_N_ELEMENTS(machines); i++) {
        if (machines[i]->elf_machine == elf_machine)
            return machines[i];
    }
    return NULL;
}
