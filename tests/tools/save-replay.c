// save-replay PID TWIN PATTERN CASE: stops the running thread of PID until its named stack matches
// PATTERN, appends that moment to the file CASE (see fixtures/replay.h), and prints the stack.
//
// Of the process's memory it keeps what capture has read, and of its files what unwinding needs:
// the headers, the bytes around each frame's code, the code of closures, and the call-frame
// information of those functions.
#include "../fixtures/replay.h"

#include "base/clock.h"
#include "names/symbolizer.h"
#include "process/process.h"
#include "process/procfs.h"
#include "process/tracee.h"

#include <stdio.h>

enum {
    ATTEMPTS = 2000,
    MEMORY_LINE = 256,
    TABLE_REACH = 64,
    APPLY_CODE_REACH = 1024,
    STG_RUN_REACH = 256,
    EPILOGUE_REACH = 1024
};

typedef struct {
    Memory live;
    GHashTable *lines; // the addresses of those that have been read
    uint64_t hidden;   // from here to the end of the main stack lie the arguments and environment
} Reads;

static bool read_and_note(void *context, uint64_t address, void *out, size_t size) {
    Reads *reads = context;
    if (!memory_read(&reads->live, address, out, size))
        return false;
    for (uint64_t line = address - address % MEMORY_LINE; line < address + size;
         line += MEMORY_LINE)
        g_hash_table_add(reads->lines, as_key(line));
    return true;
}

static void append_piece(GByteArray *out, uint64_t position, const uint8_t *bytes, size_t size) {
    append_varint(out, position);
    append_varint(out, size);
    append_bytes(out, bytes, size);
}

static void append_list(GByteArray *out, size_t count, const GByteArray *elements) {
    append_varint(out, count);
    append_bytes(out, elements->data, elements->len);
}

static int compare_keys(const void *a, const void *b) {
    return COMPARE(GPOINTER_TO_SIZE(a), GPOINTER_TO_SIZE(b));
}

static void save_memory(GByteArray *out, const Reads *reads) {
    g_autoptr(GList) lines = g_list_sort(g_hash_table_get_keys(reads->lines), compare_keys);
    g_autoptr(GByteArray) pieces = g_byte_array_new();
    size_t count = 0;
    for (const GList *at = lines; at; count++) {
        uint64_t start = GPOINTER_TO_SIZE(at->data);
        uint64_t end = start;
        for (; at && GPOINTER_TO_SIZE(at->data) == end; at = at->next)
            end += MEMORY_LINE;
        g_autofree uint8_t *bytes = g_malloc0(end - start);
        bool reaches_hidden = start < reads->hidden && reads->hidden < end;
        memory_read(&reads->live, start, bytes, (reaches_hidden ? reads->hidden : end) - start);
        append_piece(pieces, start, bytes, end - start);
    }
    append_list(out, count, pieces);
}

// A file, and a copy of it that starts out as zeroes.
typedef struct {
    const Binary *binary;
    Bytes whole;
    uint8_t *kept;
} Thinning;

static void keep(const Thinning *file, const uint8_t *at, size_t size) {
    if (at)
        memcpy(file->kept + (at - file->whole.data), at, size);
}

static void keep_around(const Thinning *file, uint64_t address, uint64_t reach) {
    for (uint64_t at = address - reach; at < address + reach; at++)
        keep(file, binary_at(file->binary, at, 1), 1);
}

static void keep_headers(const Thinning *file) {
    Elf64_Ehdr header;
    memcpy(&header, file->whole.data, sizeof header);
    keep(file, file->whole.data, header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr));
    const char *const wanted[] = {".eh_frame", ".shstrtab", ".got"};
    Bytes got = binary_section(file->binary, ".got").bytes;
    keep(file, got.data, got.size);
    for (size_t i = 0; i < G_N_ELEMENTS(wanted); i++)
        keep(file,
             file->whole.data + header.e_shoff +
                 elf_ndxscn(binary_section(file->binary, wanted[i]).handle) * sizeof(Elf64_Shdr),
             sizeof(Elf64_Shdr));
    Bytes names = binary_section(file->binary, ".shstrtab").bytes;
    keep(file, names.data, names.size);
}

static bool holds_a_site(const Image *image, Extent function) {
    g_autoptr(GList) addresses = g_hash_table_get_keys(image->sites[SITE_NATIVE]);
    for (const GList *at = addresses; at; at = at->next) {
        if (extent_holds(function, GPOINTER_TO_SIZE(at->data)))
            return true;
    }
    return false;
}

// An entry is its length, and then 0 for a CIE; or for an FDE the way to its CIE, and its function.
// Each run of FDEs that is left out becomes a single one, of a function with no code.
static void keep_call_frames(const Thinning *file, const Image *image) {
    Section section = binary_section(file->binary, ".eh_frame");
    const uint8_t *gap = NULL;
    for (size_t at = 0, size;
         at + 16 <= section.bytes.size && (size = load_u32(section.bytes.data + at));
         at += 4 + size) {
        const uint8_t *entry = section.bytes.data + at;
        uint64_t start = section.address + at + 8 + load_displacement(entry + 8);
        if (load_u32(entry + 4) == 0 ||
            holds_a_site(image, (Extent){start, start + load_u32(entry + 12)})) {
            keep(file, entry, 4 + size);
            gap = NULL;
            continue;
        }
        gap = gap ? gap : entry;
        keep(file, gap, 8);
        memcpy(file->kept + (gap - file->whole.data),
               &(uint32_t){(uint32_t)((size_t)(entry - gap) + size)}, 4);
    }
}

// The whole procedure, and the tables of all that it may name. Info tables lie between its blocks,
// so this decodes at every byte.
static void keep_flow(const Thinning *file, const Site *site) {
    CodeRange code = binary_code_around(file->binary, site->address);
    uint64_t at = site->in_runtime ? site->address - APPLY_CODE_REACH : site->procedure;
    for (; at <= site->address ||
           (site->in_runtime ? at < site->address + APPLY_CODE_REACH
                             : !info_is_entry(file->binary, at) && code_from(&code, at).size > 0);
         at++) {
        keep(file, binary_at(file->binary, at, 1), 1);
        CodeStep step;
        if (!binary_machine(file->binary)->read_step(&code, at, &step))
            continue;
        const uint64_t named[] = {step.target, step.taken};
        for (size_t i = 0; i < G_N_ELEMENTS(named); i++) {
            if (binary_is_code(file->binary, named[i]))
                keep_around(file, named[i], TABLE_REACH);
        }
    }
}

static void keep_constructor_name(const Thinning *file, const Site *site) {
    Memory memory = binary_memory(file->binary);
    if (site->kind != SITE_STG || !type_is_constructor(info_type(&memory, site->address)))
        return;
    int32_t offset = (int32_t)memory_field(&memory, site->address - INFO_TABLE_BYTES - WORD, 4);
    const char *name = binary_string_at(file->binary, site->address + (uint64_t)offset);
    keep(file, (const uint8_t *)name, name ? strlen(name) : 0);
}

static void keep_sites(const Thinning *file, const Image *image, SiteKind kind) {
    g_autoptr(GList) sites = g_hash_table_get_values(image->sites[kind]);
    for (const GList *at = sites; at; at = at->next) {
        const Site *site = at->data;
        bool is_followed_to_its_end = kind == SITE_NATIVE && !site->is_described && site->rule;
        keep_around(file, site->address, is_followed_to_its_end ? EPILOGUE_REACH : TABLE_REACH);
        if (kind == SITE_STG)
            keep_around(file, site->procedure, TABLE_REACH);
        const Extent *scanner =
            site->scan.is_read ? functions_covering(image->index->functions, site->address) : NULL;
        for (uint64_t byte = site->address; scanner && byte < scanner->end; byte++)
            keep(file, binary_at(file->binary, byte, 1), 1);
        keep_constructor_name(file, site);
        if (site->flows[0].progress || site->flows[1].progress ||
            (site->in_runtime && kind == SITE_STG && !site->shape.type))
            keep_flow(file, site);
    }
}

static void save_file(GByteArray *out, const Image *image) {
    Thinning file = {image->index->binary, binary_contents(image->index->binary)};
    g_autofree uint8_t *kept = file.kept = g_malloc0(file.whole.size + WORD);
    keep_headers(&file);
    keep_call_frames(&file, image);
    if (image->stg_run_rule)
        keep_around(&file, image->index->runtime->stg_run.start, STG_RUN_REACH);
    keep_sites(&file, image, SITE_NATIVE);
    keep_sites(&file, image, SITE_STG);
    g_autofree char *name = g_path_get_basename(image->file->path);
    append_counted(out, name);
    append_varint(out, file.whole.size);
    g_autoptr(GByteArray) pieces = g_byte_array_new();
    size_t count = 0;
    for (size_t start = 0, end; start < file.whole.size; start = end + WORD) {
        for (end = start; end < file.whole.size && load_u64(kept + end);)
            end += WORD;
        if (end > start)
            append_piece(pieces, start, kept + start, MIN(end, file.whole.size) - start);
        count += end > start;
    }
    append_list(out, count, pieces);
}

static void save_extent(GByteArray *out, Extent extent) {
    append_varint(out, extent.start);
    append_varint(out, extent.end);
}

static void save_runtime(GByteArray *out, RuntimeCode *runtime) {
    Extent *extents[] = RUNTIME_EXTENTS(runtime);
    GArray **lists[] = RUNTIME_EXTENT_LISTS(runtime);
    for (size_t i = 0; i < G_N_ELEMENTS(extents); i++)
        save_extent(out, *extents[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        append_varint(out, (*lists[i])->len);
        for (guint j = 0; j < (*lists[i])->len; j++)
            save_extent(out, g_array_index(*lists[i], Extent, j));
    }
}

static GByteArray *save(const StoppedThread *thread, const Reads *reads, ImageCache *images,
                        const CodeMap *map) {
    GByteArray *out = g_byte_array_new();
    append_varint(out, (uint64_t)thread->pid);
    append_varint(out, (uint64_t)thread->tid);
    append_varint(out, thread->registers.thread_pointer);
    append_varint(out, thread->main_stack_top);
    const Machine *machine = machine_of(thread->registers.architecture);
    for (size_t i = 0; i < machine->dwarf_register_count; i++)
        append_varint(out, thread->registers.general.values[machine->dwarf_registers[i]]);
    save_memory(out, reads);
    g_autoptr(GByteArray) mappings = g_byte_array_new();
    size_t count = 0;
    for (guint i = 0; i < map->mappings->len; i++) {
        const Mapping *mapping = &g_array_index(map->mappings, Mapping, i);
        const Image *image = mapping->file ? image_cache_image(images, mapping->file) : NULL;
        if (!image || !image->index || image_site_count(image) == 0)
            continue;
        count++;
        save_extent(mappings, (Extent){mapping->start, mapping->end});
        append_varint(mappings, mapping->offset);
        save_file(mappings, image);
        append_varint(mappings, image->index->runtime != NULL);
        if (image->index->runtime)
            save_runtime(mappings, image->index->runtime);
    }
    append_list(out, count, mappings);
    return out;
}

static const char *name_of(void *symbolizer, const Site *site) {
    symbolizer_location(symbolizer, site);
    symbolizer_finish(symbolizer);
    return location_innermost(symbolizer_location(symbolizer, site))->name;
}

typedef struct {
    const char *pattern;
    const char *path;
    Symbolizer *symbolizer;
    const CodeMap *map;
} Goal;

static bool try_to_save(const Goal *goal, const StoppedThread *thread) {
    g_autoptr(GHashTable) lines = g_hash_table_new(NULL, NULL);
    Reads reads = {process_memory(thread->pid), lines, thread->main_stack_top + WORD};
    g_autofree char *named =
        replay_describe(*thread, &reads.live, symbolizer_images(goal->symbolizer), goal->map,
                        name_of, goal->symbolizer);
    if (!g_regex_match_simple(goal->pattern, named, G_REGEX_DOTALL, 0))
        return false;
    // With images of its own, which then have only the sites of this one stack.
    g_autoptr(ImageCache) images = image_cache_create();
    g_autofree char *live =
        replay_describe(*thread, &(Memory){read_and_note, &reads}, images, goal->map, NULL, NULL);
    g_autoptr(GByteArray) saved = save(thread, &reads, images, goal->map);
    Cursor cursor = cursor_over(bytes_of_array(saved));
    g_autofree char *replayed = replay_run(thread->registers.architecture, &cursor);
    if (strcmp(live, replayed) != 0) {
        fprintf(stderr, "too little was kept of\n%sto replay it, which gives\n%s", named, replayed);
        return false;
    }
    FILE *file = fopen(goal->path, "a");
    fputs(named, stdout);
    return file && fwrite(saved->data, saved->len, 1, file) == 1 && fclose(file) == 0;
}

static bool try_running_threads(const Goal *goal, pid_t pid) {
    auto_fd directory = procfs_open(pid);
    g_autoptr(GArray) threads = procfs_list_threads(directory);
    bool is_saved = false;
    for (guint i = 0; i < threads->len && !is_saved; i++) {
        ProcEntry entry = g_array_index(threads, ProcEntry, i);
        auto_fd own = procfs_open_thread(directory, entry);
        ProcessStat status;
        if (!procfs_stat(own, &status) || status.state != 'R' || !tracee_interrupt(entry.id))
            continue;
        StoppedThread thread = {pid, entry.id, .main_stack_top = status.stack_start};
        is_saved = tracee_wait(entry.id, false, SECOND) == TRACEE_STOPPED &&
                   thread_registers_read(entry.id, &thread.registers) && try_to_save(goal, &thread);
        tracee_release(entry.id);
    }
    return is_saved;
}

int main(int count, char **arguments) {
    if (count != 5)
        return 2;
    pid_t pid = (pid_t)g_ascii_strtoll(arguments[1], NULL, 10);
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    g_ptr_array_add(paths, arguments[2]);
    SymbolSources sources = {paths, .only_given = true};
    g_autoptr(Symbolizer) symbolizer = symbolizer_create(&sources);
    g_autoptr(CodeMap) map = code_map_read(pid);
    for (int attempt = 0; map && attempt < ATTEMPTS; attempt++) {
        if (try_running_threads(&(Goal){arguments[3], arguments[4], symbolizer, map}, pid))
            return 0;
        g_usleep(1000);
    }
    fprintf(stderr, "no stack of process %d matched %s\n", pid, arguments[3]);
    return 1;
}
