// An eventlog (GHC's rts/include/rts/EventLogFormat.h) is a header, which declares each type of
// event with its size, and then events: a type, a time and a payload. Events come in blocks, one
// for each buffer that the runtime flushed, and belong to the capability of their block. So a
// capability's own events are in order of time, but the log as a whole is not.
#include "eventlog/event_reader.h"

#include "base/containers.h"
#include "base/files.h"
#include "base/text.h"
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define BUFFER_BYTES (256 * KIB)
#define EVENT_HEAD_BYTES 12
#define INFO_TABLE_STRINGS 6
#define END_OF_FILE UINT64_MAX

// The start of a header, and with its NUL that of the first event type.
static const char log_signature[] = "hdrbhetbetb";

typedef struct {
    char *description;
    uint16_t size;
} DeclaredType;

struct EventReader {
    char *name;
    int fd;
    GArray *log_starts; // where each of the file's logs begins
    uint64_t log_start;
    uint64_t log_end;
    GArray *types; // by id
    uint64_t first_event;
    uint64_t position;  // in the file, of `buffer[start]`
    uint64_t block_end; // in the file
    uint16_t capability;
    char *damage;
    size_t start;
    size_t end;
    uint8_t buffer[BUFFER_BYTES];
};

// The next bytes: at least `wanted` of them, unless the file ends.
static Cursor peek(EventReader *reader, size_t wanted) {
    if (reader->end - reader->start < wanted) {
        memmove(reader->buffer, reader->buffer + reader->start, reader->end - reader->start);
        reader->end -= reader->start;
        reader->start = 0;
    }
    while (reader->end - reader->start < MIN(wanted, BUFFER_BYTES)) {
        uint64_t offset = reader->position + (reader->end - reader->start);
        ssize_t got =
            pread(reader->fd, reader->buffer + reader->end,
                  MIN(BUFFER_BYTES - reader->end, reader->log_end - offset), (off_t)offset);
        if (got <= 0 && (got == 0 || errno != EINTR))
            break;
        reader->end += (size_t)MAX(got, 0);
    }
    return cursor_over((Bytes){reader->buffer + reader->start, reader->end - reader->start});
}

static bool consume(EventReader *reader, const Cursor *cursor) {
    if (cursor->failed)
        return false;
    size_t size = reader->end - reader->start - cursor->remaining;
    reader->start += size;
    reader->position += size;
    return true;
}

static bool skip_tag(Cursor *cursor, const char *tag, size_t size) {
    if (cursor->remaining < size || memcmp(cursor->at, tag, size) != 0)
        return false;
    cursor_bytes(cursor, size);
    return true;
}

static bool read_event_type(EventReader *reader, Cursor *cursor) {
    guint id = (guint)cursor_big_endian(cursor, 2);
    uint16_t size = (uint16_t)cursor_big_endian(cursor, 2);
    Bytes description = cursor_bytes(cursor, cursor_big_endian(cursor, 4));
    cursor_bytes(cursor, cursor_big_endian(cursor, 4));
    if (!skip_tag(cursor, "ete", 4))
        return false;
    g_array_set_size(reader->types, MAX(reader->types->len, id + 1));
    DeclaredType *type = &g_array_index(reader->types, DeclaredType, id);
    g_free(type->description);
    *type =
        (DeclaredType){g_strndup((const char *)description.data, MIN(description.size, KIB)), size};
    return true;
}

// GHC's two other kinds of profile are the likeliest mistakes.
static bool refuse_file(EventReader *reader, GError **error) {
    Cursor cursor = peek(reader, KIB);
    Bytes start = cursor_rest(&cursor);
    g_autofree char *text = g_strndup((const char *)start.data, MIN(start.size, KIB));
    if (strstr(or_empty(text), "JOB \"") && strstr(text, "\nDATE \""))
        return fail(error,
                    "%s is a heap profile in the .hp format; add -l to the same +RTS options, and "
                    "give the .eventlog which that writes",
                    reader->name);
    if (strstr(or_empty(text), "Time and Allocation Profiling Report") ||
        (strstr(or_empty(text), "\"program\":") && strstr(text, "\"rts_arguments\":")))
        return fail(error,
                    "%s is a cost-centre report in the .prof format; run with +RTS -p -l, and give "
                    "the .eventlog which that writes",
                    reader->name);
    return fail(error, "%s is %s; make a recording with 'ghc-spy record'", reader->name,
                start.size == 0 ? "empty"
                                : "not a GHC eventlog, plain or compressed by gzip or zstd");
}

static bool read_header(EventReader *reader, GError **error) {
    Cursor cursor = peek(reader, 8);
    if (!skip_tag(&cursor, "hdrbhetb", 8))
        return refuse_file(reader, error);
    while (consume(reader, &cursor)) {
        cursor = peek(reader, 4 * KIB);
        if (skip_tag(&cursor, "hetehdredatb", 12) && consume(reader, &cursor)) {
            reader->first_event = reader->position;
            return true;
        }
        if (!skip_tag(&cursor, "etb", 4) || !read_event_type(reader, &cursor))
            break;
    }
    return fail(error, "%s is cut or damaged within its header, and holds no events; record again",
                reader->name);
}

static void seek(EventReader *reader, uint64_t position) {
    reader->position = position;
    reader->start = 0;
    reader->end = 0;
}

// A marker or a name may hold the signature too, but not the NULs of a whole event type after it.
static bool is_at_header(EventReader *reader) {
    Cursor cursor = peek(reader, 4 * KIB);
    cursor_bytes(&cursor, sizeof log_signature + 4);
    cursor_bytes(&cursor, cursor_big_endian(&cursor, 4));
    cursor_bytes(&cursor, cursor_big_endian(&cursor, 4));
    return skip_tag(&cursor, "ete", 4);
}

// A log that was cut short may end inside an event, which would swallow the start of the next log.
// So logs are found by their signature, and not by reading each to its end.
static void find_later_logs(EventReader *reader) {
    seek(reader, 1);
    for (Cursor cursor;
         (cursor = peek(reader, sizeof log_signature)).remaining >= sizeof log_signature;) {
        const uint8_t *found =
            memmem(cursor.at, cursor.remaining, log_signature, sizeof log_signature);

        cursor_bytes(&cursor,
                     found ? (size_t)(found - cursor.at) : cursor.remaining - sizeof log_signature);
        consume(reader, &cursor);
        if (found && is_at_header(reader))
            g_array_append_val(reader->log_starts, reader->position);
        cursor = peek(reader, 1);
        cursor_bytes(&cursor, 1);
        consume(reader, &cursor);
    }
}

static void event_type_clear(void *type) {
    g_free(((DeclaredType *)type)->description);
}

static EventReader *create(int fd, const char *name) {
    EventReader *reader = g_new0(EventReader, 1);
    reader->name = g_strdup(name);
    reader->fd = fd;
    reader->log_starts = g_array_new(false, true, sizeof(uint64_t));
    g_array_set_size(reader->log_starts, 1);
    reader->log_end = END_OF_FILE;
    reader->types = ARRAY_OF(DeclaredType, event_type_clear);
    return reader;
}

static bool begin_log(EventReader *reader, const GArray *starts, size_t index, GError **error) {
    reader->log_start = g_array_index(starts, uint64_t, index);
    reader->log_end =
        index + 1 < starts->len ? g_array_index(starts, uint64_t, index + 1) : END_OF_FILE;
    seek(reader, reader->log_start);
    return read_header(reader, error);
}

EventReader *event_reader_adopt(int fd, const char *name, GError **error) {
    g_autoptr(EventReader) reader = create(fd, name);
    Cursor start = peek(reader, 4);
    if (skip_tag(&start, "hdrb", 4))
        find_later_logs(reader);
    // The first of several may be cut within its header, and the others are still of use.
    bool is_one = reader->log_starts->len == 1;
    if (!begin_log(reader, reader->log_starts, 0, is_one ? error : NULL) && is_one)
        return NULL;
    return g_steal_pointer(&reader);
}

EventReader *event_reader_open(const char *path, GError **error) {
    int fd = log_input_open(path, error);
    return fd < 0 ? NULL : event_reader_adopt(fd, log_input_name(path), error);
}

size_t event_reader_log_count(const EventReader *reader) {
    return reader->log_starts->len;
}

EventReader *event_reader_open_log(const EventReader *reader, size_t index, GError **error) {
    g_autofree char *name = reader->log_starts->len == 1
                                ? g_strdup(reader->name)
                                : g_strdup_printf("log %zu of %s", index + 1, reader->name);
    g_autoptr(EventReader) log = create(fcntl(reader->fd, F_DUPFD_CLOEXEC, 3), name);
    return begin_log(log, reader->log_starts, index, error) ? g_steal_pointer(&log) : NULL;
}

void event_reader_destroy(EventReader *reader) {
    if (!reader)
        return;
    fd_close(&reader->fd);
    g_array_unref(reader->log_starts);
    g_array_unref(reader->types);
    g_free(reader->damage);
    g_free(reader->name);
    g_free(reader);
}

void event_reader_rewind(EventReader *reader) {
    seek(reader, MAX(reader->first_event, reader->log_start));
    reader->block_end = 0;
    g_clear_pointer(&reader->damage, g_free);
}

// From GHC 9.6 this event's declared length is one byte more than was written.
static size_t true_info_table_size(Cursor cursor, size_t declared) {
    size_t available = cursor.remaining;
    cursor_bytes(&cursor, 8);
    for (int i = 0; i < INFO_TABLE_STRINGS; i++)
        cursor_string(&cursor);
    return !cursor.failed && available - cursor.remaining + 1 == declared ? declared - 1 : declared;
}

static bool stop(EventReader *reader, const char *what) {
    g_free(reader->damage);
    reader->damage = g_strdup_printf("%s at byte %" PRIu64, what, reader->position);
    return false;
}

static bool read_event(EventReader *reader, LogEvent *out) {
    Cursor cursor = peek(reader, 2);
    out->type = (uint16_t)cursor_big_endian(&cursor, 2);
    if (cursor.failed)
        return stop(reader, "is cut short");
    if (out->type == EVENT_END_OF_DATA)
        return peek(reader, 3).remaining > 2 &&
               stop(reader, "goes on with something that is no eventlog");
    if (!event_reader_description(reader, out->type))
        return stop(reader, "is damaged");
    size_t size = g_array_index(reader->types, DeclaredType, out->type).size;
    cursor = peek(reader, EVENT_HEAD_BYTES);
    cursor_bytes(&cursor, 2);
    out->time = cursor_big_endian(&cursor, 8);
    size_t head = size == VARIABLE_SIZE ? EVENT_HEAD_BYTES : EVENT_HEAD_BYTES - 2;
    if (size == VARIABLE_SIZE)
        size = cursor_big_endian(&cursor, 2);
    cursor = peek(reader, head + size);
    cursor_bytes(&cursor, head);
    out->payload = cursor_bytes(
        &cursor, out->type == EVENT_INFO_TABLE ? true_info_table_size(cursor, size) : size);
    out->capability =
        reader->position < reader->block_end ? reader->capability : NO_BLOCK_CAPABILITY;
    return consume(reader, &cursor) || stop(reader, "is cut short");
}

bool event_reader_next(EventReader *reader, LogEvent *out) {
    while (read_event(reader, out)) {
        if (out->type != EVENT_BLOCK_MARKER)
            return true;
        Cursor marker = cursor_over(out->payload);
        reader->block_end = reader->position - BLOCK_MARKER_BYTES + cursor_big_endian(&marker, 4);
        cursor_bytes(&marker, 8);
        reader->capability = (uint16_t)cursor_big_endian(&marker, 2);
    }
    return false;
}

const char *event_reader_name(const EventReader *reader) {
    return reader->name;
}

const char *event_reader_description(const EventReader *reader, uint16_t type) {
    return type < reader->types->len ? g_array_index(reader->types, DeclaredType, type).description
                                     : NULL;
}

const char *event_reader_damage(const EventReader *reader) {
    return reader->damage;
}

bool event_reader_copy(const EventReader *reader, int fd) {
    g_autofree uint8_t *block = g_malloc(BUFFER_BYTES);
    for (uint64_t at = reader->log_start; at < reader->position;) {
        ssize_t got = pread(reader->fd, block, MIN(BUFFER_BYTES, reader->position - at), (off_t)at);
        if (got <= 0 || !write_all(fd, block, (size_t)got))
            return false;
        at += (uint64_t)got;
    }
    return true;
}
