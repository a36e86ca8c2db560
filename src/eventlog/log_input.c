#include "eventlog/log_input.h"

#include "base/files.h"
#include "base/log.h"
#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#define BLOCK_BYTES (128 * KIB)
#define MAGIC_BYTES 4
#define GZIP_WINDOW_BITS (15 + 16)

typedef struct {
    int from;
    int to;
    uint64_t written;
    int failure;         // the errno of a write
    bool is_no_eventlog; // so that an endless stream of something else does not fill the disk
    uint8_t input[BLOCK_BYTES];
    size_t input_size;
    uint8_t output[BLOCK_BYTES];
} Copy;

// False at the end.
static bool read_block(Copy *copy) {
    copy->input_size = 0;
    while (copy->input_size < MAGIC_BYTES && !copy->failure && !copy->is_no_eventlog) {
        ssize_t got =
            read(copy->from, copy->input + copy->input_size, BLOCK_BYTES - copy->input_size);
        if (got == 0 || (got < 0 && errno != EINTR))
            break;
        copy->input_size += (size_t)MAX(got, 0);
    }
    return copy->input_size > 0;
}

static bool starts_with(const Copy *copy, const char *magic) {
    return copy->input_size >= strlen(magic) && memcmp(copy->input, magic, strlen(magic)) == 0;
}

static bool write_block(Copy *copy, const uint8_t *data, size_t size) {
    copy->is_no_eventlog |= copy->written == 0 && memcmp(data, "hdrb", MIN(size, MAGIC_BYTES)) != 0;
    copy->written += size;
    if (!write_all(copy->to, data, size))
        copy->failure = errno;
    return !copy->failure && !copy->is_no_eventlog;
}

// These return false if the compressed data is damaged. Each reads several streams in a row, as
// `cat` leaves them.
static bool unpack_gzip(Copy *copy) {
    z_stream stream = {0};
    int status = inflateInit2(&stream, GZIP_WINDOW_BITS);
    do {
        stream.next_in = copy->input;
        stream.avail_in = (uInt)copy->input_size;
        while (status == Z_OK && (stream.avail_in > 0 || stream.avail_out == 0)) {
            stream.next_out = copy->output;
            stream.avail_out = BLOCK_BYTES;
            status = inflate(&stream, Z_NO_FLUSH);
            status = status == Z_STREAM_END  ? inflateReset(&stream)
                     : status == Z_BUF_ERROR ? Z_OK
                                             : status;
            if (!write_block(copy, copy->output, BLOCK_BYTES - stream.avail_out))
                break;
        }
    } while (status == Z_OK && read_block(copy));
    inflateEnd(&stream);
    return status == Z_OK;
}

static bool unpack_zstd(Copy *copy) {
    ZSTD_DCtx *context = ZSTD_createDCtx();
    bool is_sound = true;
    do {
        ZSTD_inBuffer input = {copy->input, copy->input_size};
        ZSTD_outBuffer output = {0};
        while (is_sound && (input.pos < input.size || output.pos == output.size)) {
            output = (ZSTD_outBuffer){copy->output, BLOCK_BYTES};
            is_sound = !ZSTD_isError(ZSTD_decompressStream(context, &output, &input));
            if (!write_block(copy, copy->output, output.pos))
                break;
        }
    } while (is_sound && read_block(copy));
    ZSTD_freeDCtx(context);
    return is_sound;
}

static bool copy_plain(Copy *copy) {
    do
        write_block(copy, copy->input, copy->input_size);
    while (read_block(copy));
    return true;
}

static int plain_file_of(int *fd, bool is_regular, const char *name, GError **error) {
    g_autofree Copy *copy = g_new0(Copy, 1);
    copy->from = *fd;
    read_block(copy);
    bool (*unpack)(Copy *) = starts_with(copy, "\x1f\x8b")           ? unpack_gzip
                             : starts_with(copy, "\x28\xb5\x2f\xfd") ? unpack_zstd
                             : starts_with(copy, "\x50\x2a\x4d\x18") ? unpack_zstd // from pzstd
                                                                     : copy_plain;
    if (unpack == copy_plain && is_regular)
        return fd_steal(fd);
    auto_fd plain = copy->to = temporary_file_open();
    if (plain < 0)
        copy->failure = errno;
    else if (!unpack(copy))
        log_notice("%s is damaged, and does not unpack properly; what comes of it may be wrong",
                   name);
    if (!copy->failure)
        return fd_steal(&plain);
    fail(error, "cannot copy %s into %s: %s; set TMPDIR to a directory with room", name,
         g_get_tmp_dir(), g_strerror(copy->failure));
    return -1;
}

const char *log_input_name(const char *path) {
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

int log_input_open(const char *path, GError **error) {
    const char *name = log_input_name(path);
    auto_fd fd = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0) {
        fail(error, "cannot read %s: %s; %s", name, g_strerror(errno),
             errno != ENOENT ? "check its permissions"
             : strcmp(path, DEFAULT_RECORDING) == 0
                 ? "name a recording, or make one with 'ghc-spy record'"
                 : "check the path");
        return -1;
    }
    if (S_ISDIR(status.st_mode)) {
        fail(error, "%s is a directory; name an eventlog in it", name);
        return -1;
    }
    output_protect(fd);
    return plain_file_of(&fd, S_ISREG(status.st_mode), name, error);
}
