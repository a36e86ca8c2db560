#include "arch/machine.h"

#include "arch/aarch64/machine.h"
#include "arch/x86_64/machine.h"

static const Machine *const machines[] = {
    [ARCHITECTURE_X86_64] = &x86_64_machine,
    [ARCHITECTURE_AARCH64] = &aarch64_machine,
};

const Machine *machine_find(unsigned elf_machine) {
    for (size_t i = 0; i < G_N_ELEMENTS(machines); i++) {
        if (machines[i]->elf_machine == elf_machine)
            return machines[i];
    }
    return NULL;
}

const Machine *machine_of(Architecture architecture) {
    return machines[architecture % G_N_ELEMENTS(machines)];
}
