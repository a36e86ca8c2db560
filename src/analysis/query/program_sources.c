#include "analysis/query/program_sources.h"

#include "base/files.h"

// The file may have been built elsewhere, so ever shorter ends of its path are tried.
static int open_under(const char *directory, const char *source) {
    for (const char *end = source; end; end = strchr(end + 1, '/')) {
        g_autofree char *path = g_build_filename(directory, end, NULL);
        int fd = open_regular_file(OWN_ROOT, path);
        if (fd >= 0 || !g_path_is_absolute(source))
            return fd;
    }
    return -1;
}

static int open_source(const char *source, const GPtrArray *directories) {
    int fd = g_path_is_absolute(source) ? open_regular_file(OWN_ROOT, source) : -1;
    for (guint i = 0; fd < 0 && i < directories->len; i++) {
        g_autofree char *directory = g_canonicalize_filename(directories->pdata[i], NULL);
        for (char *end; fd < 0 && (end = strrchr(directory, '/')); *end = '\0')
            fd = open_under(directory, source);
    }
    return fd;
}

// A recording may name any file, and we may be root. Links are seen through.
static bool is_source_code(int fd) {
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
    g_autofree char *path = g_file_read_link(link, NULL);
    return path &&
           g_regex_match_simple(
               "\\.(l?hs|hsc|chs|hs-incl|cmm|[xy]|[ch](c|h|pp|xx)?|inc|[sS]|rs|go|zig|f90)$", path,
               G_REGEX_RAW, 0);
}

char **source_file_read(const char *source, const GPtrArray *directories) {
    auto_fd fd = open_source(source, directories);
    Bytes contents;
    if (fd < 0 || !is_source_code(fd) || !map_file(fd, &contents))
        return NULL;
    g_autofree char *text = g_strndup((const char *)contents.data, MIN(contents.size, 64 * MIB));
    unmap_file(&contents);
    return g_strsplit(text, "\n", -1);
}
