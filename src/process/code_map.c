#include "process/code_map.h"

#include "base/clock.h"
#include "process/procfs.h"

#include <stdatomic.h>
#include <sys/sysmacros.h>

static void mapping_clear(void *mapping) {
    mapped_file_unref(((Mapping *)mapping)->file);
}

static void code_map_clear(void *map) {
    g_array_unref(((CodeMap *)map)->mappings);
}

CodeMap *code_map_create(void) {
    static atomic_uint_fast64_t last_serial;
    CodeMap *map = g_atomic_rc_box_new(CodeMap);
    *map = (CodeMap){++last_serial, g_array_new(false, false, sizeof(Mapping))};
    g_array_set_clear_func(map->mappings, mapping_clear);
    return map;
}

CodeMap *code_map_ref(CodeMap *map) {
    return g_atomic_rc_box_acquire(map);
}

void code_map_unref(CodeMap *map) {
    if (map)
        g_atomic_rc_box_release_full(map, code_map_clear);
}

static void append_reported(CodeMap *map, pid_t pid, const MappingReport *report) {
    Mapping mapping = {report->start, report->end, report->offset, mapped_file_open(pid, report)};
    g_array_append_val(map->mappings, mapping);
}

// Reads a number and the one separator after it.
static uint64_t take_number(char **at, unsigned base) {
    uint64_t value = g_ascii_strtoull(*at, at, base);
    *at += **at != '\0';
    return value;
}

// A line reads "start-end rwxp offset major:minor inode   path".
// Returns its permissions, or NULL.
static const char *parse_mapping(char *line, MappingReport *out) {
    out->start = take_number(&line, 16);
    out->end = take_number(&line, 16);
    if (strlen(line) < 5)
        return NULL;
    const char *permissions = line;
    line += 5;
    out->offset = take_number(&line, 16);
    unsigned major_number = (unsigned)take_number(&line, 16);
    out->device = makedev(major_number, (unsigned)take_number(&line, 16));
    out->inode = take_number(&line, 10);
    out->path = line + strspn(line, " ");
    return permissions;
}

static char *read_maps(pid_t pid) {
    auto_fd process = procfs_open(pid);
    return process < 0 ? NULL : procfs_read(process, "maps", NULL);
}

GArray *memory_regions_read(pid_t pid) {
    GArray *regions = g_array_new(false, false, sizeof(MemoryRegion));
    g_autofree char *contents = read_maps(pid);
    for (char *rest = contents, *line; (line = strsep(&rest, "\n"));) {
        MappingReport report;
        const char *permissions = parse_mapping(line, &report);
        if (!permissions)
            continue;
        MemoryRegion region = {report.start, report.end, permissions[1] == 'w',
                               report.inode != 0 && !g_str_has_prefix(report.path, "/memfd:"),
                               permissions[2] == 'x'};
        g_array_append_val(regions, region);
    }
    return regions;
}

CodeMap *code_map_read(pid_t pid) {
    MappingReport report = {.time = clock_now()};
    g_autofree char *contents = read_maps(pid);
    if (!contents)
        return NULL;
    CodeMap *map = code_map_create();
    for (char *rest = contents, *line; (line = strsep(&rest, "\n"));) {
        const char *permissions = parse_mapping(line, &report);
        if (permissions && permissions[2] == 'x')
            append_reported(map, pid, &report);
    }
    g_array_sort(map->mappings, compare_leading_key);
    return map;
}

static void append_part(CodeMap *map, const Mapping *whole, uint64_t start, uint64_t end) {
    if (start >= end)
        return;
    Mapping part = {start, end, whole->offset + (start - whole->start),
                    mapped_file_ref(whole->file)};
    g_array_append_val(map->mappings, part);
}

CodeMap *code_map_with(const CodeMap *map, pid_t pid, const MappingReport *mapping) {
    CodeMap *result = code_map_create();
    const Mapping *old = (const Mapping *)map->mappings->data;
    for (guint i = 0; i < map->mappings->len; i++)
        append_part(result, &old[i], old[i].start, MIN(old[i].end, mapping->start));
    append_reported(result, pid, mapping);
    for (guint i = 0; i < map->mappings->len; i++)
        append_part(result, &old[i], MAX(old[i].start, mapping->end), old[i].end);
    return result;
}

const Mapping *code_map_find(const CodeMap *map, uint64_t address) {
    size_t below = count_at_or_below(map->mappings, address);
    const Mapping *mapping = below > 0 ? &g_array_index(map->mappings, Mapping, below - 1) : NULL;
    return mapping && address < mapping->end ? mapping : NULL;
}

bool code_map_equal(const CodeMap *a, const CodeMap *b) {
    return a->mappings->len == b->mappings->len &&
           (a->mappings->len == 0 ||
            memcmp(a->mappings->data, b->mappings->data, a->mappings->len * sizeof(Mapping)) == 0);
}

// A mapping is whole pages, so it may also show the ends of the segments beside the code; with
// pages of 64 KiB, even all of them.
bool mapping_bias(const Mapping *mapping, const Binary *binary, uint64_t *out) {
    const GArray *segments = binary_segments(binary);
    uint64_t most = 0;
    for (guint i = 0; i < segments->len; i++) {
        const Segment *segment = &g_array_index(segments, Segment, i);
        uint64_t start = MAX(segment->file_offset, mapping->offset);
        uint64_t end = MIN(segment->file_offset + segment->bytes.size,
                           mapping->offset + (mapping->end - mapping->start));
        if (segment->executable && end > start && end - start > most) {
            most = end - start;
            *out = mapping->start - mapping->offset - (segment->address - segment->file_offset);
        }
    }
    return most > 0;
}
