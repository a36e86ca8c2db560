#include "process/core_file.h"

#include "base/files.h"
#include "base/log.h"

#include <errno.h>
#include <sys/procfs.h>

#define PAGE_BYTES (4 * KIB)

static void mapping_clear(void *mapping) {
    mapped_file_unref(((Mapping *)mapping)->file);
}

// A dump holds the first page of each ELF file, which has its build id.
static bool is_same_file(const CoreFile *core, const Mapping *mapping) {
    uint8_t page[PAGE_BYTES];
    const uint8_t *dumped =
        mapping->offset == 0 ? binary_at(core->dump, mapping->start, sizeof page) : NULL;
    return !dumped || memcmp(dumped, ELFMAG, SELFMAG) != 0 ||
           (pread(mapping->file->fd, page, sizeof page, 0) == sizeof page &&
            memcmp(page, dumped, sizeof page) == 0);
}

static void read_files(CoreFile *core, Cursor note) {
    uint64_t count = note.remaining >= 16 ? load_u64(note.at) : 0;
    uint64_t page_size = note.remaining >= 16 ? load_u64(note.at + 8) : 0;
    cursor_bytes(&note, 16);
    Bytes ranges = cursor_bytes(&note, MIN(count, UINT32_MAX) * 24);
    MappedFile *last = NULL;
    for (size_t at = 0; at < ranges.size; at += 24) {
        const char *path = cursor_string(&note);
        last = last && strcmp(last->path, path) == 0 ? mapped_file_ref(last)
                                                     : mapped_file_open_path(path);
        Mapping mapping = {load_u64(ranges.data + at), load_u64(ranges.data + at + 8),
                           load_u64(ranges.data + at + 16) * page_size, last};
        if (last->fd >= 0 && !is_same_file(core, &mapping)) {
            log_notice("%s has changed since the core was dumped, and is not used", path);
            fd_close(&last->fd);
        }
        g_array_append_val(core->files, mapping);
    }
    g_array_sort(core->files, compare_leading_key);
}

// Up to the registers, the status is laid out alike on every 64-bit CPU.
static void add_thread(CoreFile *core, Bytes status) {
    size_t start = offsetof(struct elf_prstatus, pr_reg);
    PausedThread thread;
    if (status.size < start ||
        !binary_machine(core->dump)
             ->read_register_set(NT_PRSTATUS, (Bytes){status.data + start, status.size - start},
                                 &thread.registers))
        return;
    thread.tid = (pid_t)load_u32(status.data + offsetof(struct elf_prstatus, pr_pid));
    g_array_append_val(core->threads, thread);
}

static void read_note(CoreFile *core, uint32_t type, Bytes contents) {
    const Machine *machine = binary_machine(core->dump);
    struct elf_prpsinfo info;
    if (type == NT_PRSTATUS) {
        add_thread(core, contents);
    } else if (type == NT_PRPSINFO && contents.size >= sizeof info) {
        memcpy(&info, contents.data, sizeof info);
        core->pid = info.pr_pid;
        memcpy(core->name, info.pr_fname, sizeof info.pr_fname);
    } else if (type == NT_FILE) {
        read_files(core, cursor_over(contents));
    } else if (core->threads->len > 0) { // a thread's other registers follow its status
        PausedThread *last = &g_array_index(core->threads, PausedThread, core->threads->len - 1);
        machine->read_register_set(type, contents, &last->registers);
    }
}

static void read_notes(CoreFile *core) {
    Elf *elf = binary_elf(core->dump);
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
        Elf_Data *notes =
            header.p_type == PT_NOTE
                ? elf_getdata_rawchunk(elf, (int64_t)header.p_offset, header.p_filesz, ELF_T_NHDR)
                : NULL;
        GElf_Nhdr note;
        size_t name;
        size_t contents;
        for (size_t at = 0; notes && (at = gelf_getnote(notes, at, &note, &name, &contents)) > 0;)
            read_note(core, note.n_type,
                      (Bytes){(const uint8_t *)notes->d_buf + contents, note.n_descsz});
    }
}

// What is missing would be read from the mapped files, which have the data as it was at the start.
static bool is_cut_short(const Binary *dump) {
    GElf_Ehdr file;
    GElf_Phdr segment;
    if (!gelf_getehdr(binary_elf(dump), &file) || file.e_type != ET_CORE)
        return false;
    for (int i = 0; gelf_getphdr(binary_elf(dump), i, &segment); i++) {
        if (bytes_part(binary_contents(dump), segment.p_offset, segment.p_filesz).size <
            segment.p_filesz)
            return true;
    }
    return false;
}

// gcore leaves out the mappings that are the same as their files, such as those of code. A mapping
// of data may show a part of the code too, but not all of it, unless the file is smaller than a
// page.
static bool is_code(const CoreFile *core, const Mapping *mapping) {
    const Segment *dumped = binary_segment_at(core->dump, mapping->start);
    g_autoptr(Binary) binary =
        dumped && !dumped->executable ? NULL : mapped_file_binary(mapping->file);
    uint64_t bias;
    if (!binary || !mapping_bias(mapping, binary, &bias))
        return false;
    const GArray *segments = binary_segments(binary);
    for (guint i = 0; !dumped && i < segments->len; i++) {
        const Segment *segment = &g_array_index(segments, Segment, i);
        if (segment->executable && segment->address + bias >= mapping->start &&
            segment->address + bias + segment->bytes.size <= mapping->end)
            return true;
    }
    return dumped;
}

CoreFile *core_file_open(const char *path, GError **error) {
    auto_fd fd = open_regular_file(OWN_ROOT, path);
    if (fd < 0) {
        fail(error, "cannot read %s: %s; check the path", path, g_strerror(errno));
        return NULL;
    }
    g_autoptr(CoreFile) core = g_new(CoreFile, 1);
    *core =
        (CoreFile){binary_open_core(fd), .threads = g_array_new(false, false, sizeof(PausedThread)),
                   g_array_new(false, false, sizeof(Mapping)), code_map_create()};
    g_array_set_clear_func(core->files, mapping_clear);
    if (core->dump && is_cut_short(core->dump)) {
        fail(error,
             "%s is cut short; dump it again, with room on the disk and 'ulimit -c unlimited'",
             path);
        return NULL;
    }
    if (core->dump)
        read_notes(core);
    if (core->threads->len == 0) {
        fail(error,
             "%s is not an x86-64 or aarch64 core dump; unpack it if it is compressed, or make one "
             "with "
             "'gcore PID'",
             path);
        return NULL;
    }
    for (guint i = 0; i < core->files->len; i++) {
        const Mapping *mapping = &g_array_index(core->files, Mapping, i);
        if (is_code(core, mapping)) {
            mapped_file_ref(mapping->file);
            g_array_append_vals(core->map->mappings, mapping, 1);
        }
    }
    return g_steal_pointer(&core);
}

void core_file_destroy(CoreFile *core) {
    if (!core)
        return;
    binary_destroy(core->dump);
    g_array_unref(core->threads);
    g_array_unref(core->files);
    code_map_unref(core->map);
    g_free(core);
}

static const Mapping *file_at(const CoreFile *core, uint64_t address) {
    size_t below = count_at_or_below(core->files, address);
    const Mapping *mapping = below > 0 ? &g_array_index(core->files, Mapping, below - 1) : NULL;
    return mapping && address < mapping->end ? mapping : NULL;
}

GArray *core_file_regions(const CoreFile *core) {
    const GArray *segments = binary_segments(core->dump);
    GArray *regions = g_array_new(false, false, sizeof(MemoryRegion));
    for (guint i = 0; i < segments->len; i++) {
        const Segment *segment = &g_array_index(segments, Segment, i);
        MemoryRegion region = {segment->address, segment->address + segment->memory_size,
                               segment->writable, file_at(core, segment->address) != NULL,
                               segment->executable};
        g_array_append_val(regions, region);
    }
    return regions;
}

// As much as lies in one place.
static size_t read_some(const CoreFile *core, uint64_t address, uint8_t *out, size_t size) {
    Bytes dumped = binary_from(core->dump, address);
    if (dumped.size > 0) {
        memcpy(out, dumped.data, MIN(size, dumped.size));
        return MIN(size, dumped.size);
    }
    const Mapping *mapping = file_at(core, address);
    if (!mapping)
        return 0;
    ssize_t got = pread(mapping->file->fd, out, MIN(size, mapping->end - address),
                        (off_t)(mapping->offset + address - mapping->start));
    return (size_t)MAX(got, 0);
}

static bool read_core(void *core, uint64_t address, void *out, size_t size) {
    for (size_t done = 0, got; done < size; done += got) {
        got = read_some(core, address + done, (uint8_t *)out + done, size - done);
        if (got == 0)
            return false;
    }
    return true;
}

Memory core_file_memory(const CoreFile *core) {
    return (Memory){read_core, (void *)core};
}
