#include "cli/result.h"

#include "base/output.h"

#include <errno.h>
#include <unistd.h>

void result_protect_symbols(const SymbolSources *symbols) {
    for (guint i = 0; symbols->paths && i < symbols->paths->len; i++)
        output_protect_path(symbols->paths->pdata[i]);
}

bool result_write(const char *path, bool is_binary,
                  bool (*write)(void *context, FILE *out, GError **error), void *context,
                  GError **error) {
    if (!path && is_binary && isatty(STDOUT_FILENO))
        return fail_as(error, ERROR_USAGE, "this format is not text; name a file with -o");
    if (!path || strcmp(path, "-") == 0)
        return write(context, stdout, error);
    g_autoptr(Output) output = output_create(
        path, g_str_has_suffix(path, ".eventlog") ? OUTPUT_KEEP_OLD : OUTPUT_REPLACE, error);
    int fd = output ? output_descriptor(output, error) : -1;
    if (fd < 0)
        return false;
    FILE *stream = fdopen(fd, "w");
    if (!stream)
        return output_failed(path, errno, error);
    bool is_made = write(context, stream, error);
    // Some filesystems tell of a full disk only when a file is closed.
    bool has_failed = ferror(stream);
    has_failed |= fclose(stream) != 0;
    if (is_made && has_failed)
        return output_failed(path, errno, error);
    return is_made && output_commit(output, error);
}

typedef struct {
    const Source *source;
    const Format *format;
    const ExportOptions *options;
} ExportCall;

static bool write_export(void *context, FILE *out, GError **error) {
    const ExportCall *call = context;
    return call->format->write(call->source, call->options, out, error);
}

bool result_export(const Source *source, const Format *format, const ExportOptions *options,
                   const char *path, GError **error) {
    output_protect_path(options->merge_into);
    return result_write(path, format->is_binary, write_export,
                        &(ExportCall){source, format, options}, error);
}
