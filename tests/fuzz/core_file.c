// The input is laid over a small sound core dump by exclusive or, so that a mutation is a change to
// one of its fields. What is left over makes the file longer.
#include "fuzzer.h"

#include "base/files.h"
#include "process/process_source.h"

#include <sys/mman.h>
#include <sys/procfs.h>

#define LOADED_AT 0x400000
#define MAPPED_FILE "/proc/self/exe"

typedef struct {
    Elf64_Nhdr header;
    char name[8];
} NoteStart;

typedef struct __attribute__((packed)) {
    Elf64_Ehdr header;
    Elf64_Phdr segments[2];
    NoteStart files_start;
    uint64_t files[5]; // the count, the page size, and one mapping's start, end and page
    char path[16];
    NoteStart process_start;
    struct elf_prpsinfo process;
    NoteStart thread_start;
    struct elf_prstatus thread;
    uint8_t memory[64];
} Core;

static Core sound_core(void) {
    const size_t notes = offsetof(Core, files_start);
    const size_t memory = offsetof(Core, memory);
    return (Core){
        {{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
         ET_CORE,
         EM_X86_64,
         EV_CURRENT,
         .e_phoff = sizeof(Elf64_Ehdr),
         .e_ehsize = sizeof(Elf64_Ehdr),
         .e_phentsize = sizeof(Elf64_Phdr),
         .e_phnum = 2},
        {{PT_NOTE, 0, notes, .p_filesz = memory - notes},
         {PT_LOAD, PF_R | PF_W, memory, LOADED_AT, .p_filesz = 64, .p_memsz = 4096}},
        {{5, 56, NT_FILE}, "CORE"},
        {1, 4096, LOADED_AT, LOADED_AT + 8192, 0},
        MAPPED_FILE,
        {{5, sizeof(struct elf_prpsinfo), NT_PRPSINFO}, "CORE"},
        {.pr_pid = 7, .pr_fname = "program"},
        {{5, sizeof(struct elf_prstatus), NT_PRSTATUS}, "CORE"},
    };
}

static void read_regions(const Pause *pause, void *source) {
    g_autoptr(GArray) regions = process_source_regions(source);
    for (guint i = 0; i < regions->len; i++) {
        const MemoryRegion *region = &g_array_index(regions, MemoryRegion, i);
        uint8_t bytes[256];
        memory_read(&pause->memory, region->start, bytes, sizeof bytes);
        memory_read(&pause->memory, region->end - sizeof bytes / 2, bytes, sizeof bytes);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Core core = sound_core();
    size_t overlap = MIN(size, sizeof core);
    for (size_t i = 0; i < overlap; i++)
        ((uint8_t *)&core)[i] ^= data[i];
    auto_fd fd = memfd_create("core", MFD_CLOEXEC);
    write_all(fd, &core, sizeof core);
    if (size > overlap)
        write_all(fd, data + overlap, size - overlap);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    g_autoptr(ProcessSource) source = process_source_open_core(path, NULL);
    g_assert(source || size > 0);
    if (source)
        process_source_pause(source, NULL, 0, read_regions, source, &(uint64_t){0}, NULL);
    return 0;
}
