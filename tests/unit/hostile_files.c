// Files whose shape is unusual, or that change while they are read.
#include "../fixtures/program.h"
#include "units.h"

#include "base/files.h"
#include "process/core_file.h"

#include <fcntl.h>
#include <sys/procfs.h>
#include <unistd.h>

#define SEGMENT_COUNT 1000
#define SEGMENT_BYTES MIB
#define LOADED_AT UINT64_C(0x7f0000000000)

typedef struct __attribute__((packed)) {
    Elf64_Ehdr header;
    Elf64_Phdr segments[1 + SEGMENT_COUNT];
    Elf64_Nhdr note;
    char note_name[8];
    struct elf_prstatus thread;
} CoreStart;

// As the kernel dumps a process with many threads: a segment for each stack, nearly all holes.
static const char *write_core(uint64_t last_word) {
    g_autofree CoreStart *core = g_new0(CoreStart, 1);
    core->header =
        (Elf64_Ehdr){{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                     ET_CORE,
                     EM_X86_64,
                     EV_CURRENT,
                     .e_phoff = sizeof(Elf64_Ehdr),
                     .e_phentsize = sizeof(Elf64_Phdr),
                     .e_phnum = 1 + SEGMENT_COUNT};
    core->segments[0] = (Elf64_Phdr){PT_NOTE, 0, offsetof(CoreStart, note),
                                     .p_filesz = sizeof *core - offsetof(CoreStart, note)};
    for (size_t i = 1; i <= SEGMENT_COUNT; i++)
        core->segments[i] =
            (Elf64_Phdr){PT_LOAD, PF_R | PF_W,   i * SEGMENT_BYTES, LOADED_AT + i * SEGMENT_BYTES,
                         0,       SEGMENT_BYTES, SEGMENT_BYTES};
    core->note = (Elf64_Nhdr){sizeof "CORE", sizeof core->thread, NT_PRSTATUS};
    memcpy(core->note_name, "CORE", sizeof "CORE");
    const char *path = temporary_file((Bytes){(const uint8_t *)core, sizeof *core});
    auto_fd fd = open(path, O_WRONLY | O_CLOEXEC);
    CU_ASSERT_EQUAL(pwrite(fd, &last_word, 8, (1 + SEGMENT_COUNT) * SEGMENT_BYTES - 8), 8);
    return path;
}

UNIT_TEST(a_core_may_have_many_segments_and_holes) {
    g_autoptr(CoreFile) core = core_file_open(write_core(77), NULL);
    CU_ASSERT_PTR_NOT_NULL_FATAL(core);
    Memory memory = core_file_memory(core);
    CU_ASSERT_EQUAL(memory_field(&memory, LOADED_AT + (1 + SEGMENT_COUNT) * SEGMENT_BYTES - 8, 8),
                    77);
}

UNIT_TEST(a_core_that_is_cut_short_is_refused) {
    const char *path = write_core(77);
    CU_ASSERT_EQUAL(truncate(path, SEGMENT_COUNT * SEGMENT_BYTES), 0);
    g_autoptr(GError) error = NULL;
    g_autoptr(CoreFile) core = core_file_open(path, &error);
    CU_ASSERT(!core && strstr(error->message, "is cut short; "));
}

// The file ends with a page, so that no zeros of its last page would end the string.
UNIT_TEST(a_string_ends_though_its_file_is_rewritten_or_cut) {
    size_t size = 2 * (size_t)getpagesize();
    g_autofree uint8_t *contents = g_malloc0(size);
    auto_fd fd = open(temporary_file((Bytes){contents, size}), O_RDWR | O_CLOEXEC);
    Bytes mapped;
    CU_ASSERT_FATAL(map_file(fd, &mapped));
    CU_ASSERT_EQUAL(strlen((const char *)mapped.data), 0);
    memset(contents, 'x', size);
    CU_ASSERT(write_all(fd, contents, size) && write_all(fd, contents, size));
    CU_ASSERT_EQUAL(strlen((const char *)mapped.data), size);
    CU_ASSERT_EQUAL(ftruncate(fd, (off_t)size / 2), 0);
    CU_ASSERT_EQUAL(strlen((const char *)mapped.data), size / 2);
    unmap_file(&mapped);
}
