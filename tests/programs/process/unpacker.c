// unpacker anonymous|memfd PROGRAM ARGUMENTS...: runs a statically linked program as a packer such
// as UPX does, from memory that no file backs. It must be built as a position-independent program.
#include "../arch/cpu.h"

#include <elf.h>
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static void load(const char *file, const Elf64_Phdr *segment, int uses_memfd) {
    uint64_t start = segment->p_vaddr & -4096UL;
    uint64_t size = segment->p_vaddr + segment->p_memsz - start;
    int backing = uses_memfd ? memfd_create("unpacked", 0) : -1;
    if (uses_memfd && ftruncate(backing, (off_t)size) != 0)
        _exit(1);
    if (mmap((void *)start, size, PROT_READ | PROT_WRITE,
             MAP_FIXED | (uses_memfd ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS), backing,
             0) == MAP_FAILED)
        _exit(1);
    memcpy((void *)segment->p_vaddr, file + segment->p_offset, segment->p_filesz);
    mprotect((void *)start, size,
             PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                 (segment->p_flags & PF_X ? PROT_EXEC : 0));
}

int main(int count, char **arguments, char **environment) {
    struct stat status;
    int fd = count > 2 ? open(arguments[2], O_RDONLY) : -1;
    if (fstat(fd, &status) != 0)
        return 1;
    char *file = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    Elf64_Ehdr header = *(const Elf64_Ehdr *)file;
    const Elf64_Phdr *segments = (const Elf64_Phdr *)(file + header.e_phoff);
    uint64_t base = segments[0].p_vaddr;
    for (int i = 0; i < header.e_phnum; i++) {
        if (segments[i].p_type == PT_LOAD)
            load(file, &segments[i], strcmp(arguments[1], "memfd") == 0);
    }
    munmap(file, (size_t)status.st_size);
    while (*environment++)
        continue;
    for (Elf64_auxv_t *entry = (Elf64_auxv_t *)environment; entry->a_type; entry++) {
        if (entry->a_type == AT_PHDR)
            entry->a_un.a_val = base + header.e_phoff;
        if (entry->a_type == AT_PHNUM)
            entry->a_un.a_val = header.e_phnum;
    }
    // A program starts with the count of its arguments on top of the stack, and those above it.
    arguments[1] = (char *)(intptr_t)(count - 2);
    START_PROGRAM(arguments + 1, header.e_entry);
}
