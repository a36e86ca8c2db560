#include "eventlog/event_text.h"

#include "base/text.h"
#include "eventlog/records.h"
#include "eventlog/stack_messages.h"

// After a %: 1, 2, 4 or 8 is a number of that many bytes, and a, b, d or h skips as many.
// t is a thread, w why it stopped, x an address, s a terminated string, l a list of those,
// r the rest as text, c a stack of cost centres, m a binary message, and z the block size of the
// non-moving collector.
static const char *const templates[] = {
    [EVENT_CREATE_THREAD] = "creating thread %t",
    [EVENT_RUN_THREAD] = "running thread %t",
    [EVENT_STOP_THREAD] = "stopping thread %t (%w)",
    [3] = "thread %t is runnable",
    [4] = "migrating thread %t to cap %2",
    [8] = "waking up thread %t on cap %2",
    [9] = "starting GC",
    [10] = "finished GC",
    [11] = "requesting sequential GC",
    [12] = "requesting parallel GC",
    [15] = "creating spark thread %t",
    [16] = "%r",
    [EVENT_USER_MESSAGE] = "%r",
    [20] = "GC idle",
    [21] = "GC working",
    [22] = "GC done",
    [EVENT_CAPSET_CREATE] = "created capset %4 of kind %2",
    [26] = "deleted capset %4",
    [27] = "capset %4 gets cap %2",
    [28] = "capset %4 loses cap %2",
    [EVENT_RTS_IDENTIFIER] = "%druntime: %r",
    [EVENT_PROGRAM_ARGUMENTS] = "%darguments:%l",
    [31] = "%denvironment:%l",
    [EVENT_PROCESS_ID] = "%dpid %4",
    [33] = "%dparent pid %4",
    [34] = "sparks: %8 created, %8 dud, %8 overflowed, %8 converted, %8 GC'd, %8 fizzled, %8 left",
    [39] = "stealing a spark from cap %2",
    [EVENT_WALL_CLOCK_TIME] = "%dwall clock time %8 s %4 ns",
    [EVENT_THREAD_LABEL] = "thread %4 has label \"%r\"",
    [45] = "created cap %2",
    [46] = "deleted cap %2",
    [47] = "disabled cap %2",
    [48] = "enabled cap %2",
    [EVENT_HEAP_ALLOCATED] = "%dallocated %8 bytes so far",
    [EVENT_HEAP_SIZE] = "%dsize of heap: %8 bytes",
    [EVENT_HEAP_LIVE] = "%dlive data: %8 bytes",
    [52] = "%dheap of %2 generations: limit %8, allocation area %8, megablock %8, block %8 bytes",
    [53] = "%dGC of generation %2: %8 bytes copied, %8 slop, %8 fragmentation, %4 threads",
    [54] = "all caps stopped for GC",
    [55] = "task %x created on cap %2 with OS thread %8",
    [56] = "task %x migrated from cap %2 to cap %2",
    [57] = "task %x deleted",
    [EVENT_USER_MARKER] = "marker: %r",
    [90] = "%dmegablocks: %4 held, %4 needed, %4 returned",
    [91] = "%dblocks in use: %8 bytes",
    [160] = "%astart of heap profile, every %8 ns",
    [EVENT_COST_CENTRE] = "cost centre %4: %s in %s at %s",
    [162] = "start of heap sample %8",
    [163] = "%aheap sample: %8 bytes in%c",
    [164] = "%aheap sample: %8 bytes in %s",
    [165] = "end of heap sample %8",
    [166] = "start of biographical heap sample %8, taken at %8",
    [EVENT_COST_CENTRE_SAMPLE] = "time sample on cap %4, tick %8:%c",
    [EVENT_PROFILE_BEGIN] = "start of time profile, every %8 ns",
    [EVENT_INFO_TABLE] = "info table %x %s: closure type %s, type \"%s\", label \"%s\", %s at %s",
    [EVENT_USER_BINARY] = "%m",
    [201] = "concurrent mark ended: %4 objects marked",
    [206] = "update remembered set flushed by cap %2",
    [207] = "non-moving heap, blocks of %z bytes: %4 active segments, %4 filled, %4 live blocks",
    [208] = "non-moving heap: %4 segments pruned, %4 free",
    [210] = "ticky counter %x: arity %2, kinds \"%s\", %s",
    [211] = "ticky counter %x: %8 entries, %8 words allocated by it, %8 as it",
};

static const char *const stop_reasons[] = {
    [1] = "heap overflow",
    [2] = "stack overflow",
    [3] = "thread yielding",
    [4] = "thread blocked",
    [STOP_FINISHED] = "thread finished",
    [6] = "making a foreign call",
    [7] = "blocked on an MVar",
    [STOP_BLACK_HOLE] = "blocked on a black hole",
    [9] = "blocked on I/O read",
    [10] = "blocked on I/O write",
    [11] = "blocked on threadDelay",
    [12] = "blocked in STM retry",
    [16] = "blocked in a foreign call",
    [17] = "blocked in an interruptible foreign call",
    [18] = "blocked in throwTo",
    [19] = "thread migrating",
    [20] = "blocked reading an MVar",
};

void event_describer_init(EventDescriber *describer, const EventReader *reader) {
    *describer = (EventDescriber){reader, g_hash_table_new_full(NULL, NULL, NULL, text_destroy),
                                  g_hash_table_new_full(NULL, NULL, NULL, text_destroy)};
}

void event_describer_clear(EventDescriber *describer) {
    g_clear_pointer(&describer->labels, g_hash_table_unref);
    g_clear_pointer(&describer->cost_centres, g_hash_table_unref);
}

static void append_rest(Cursor *cursor, GString *out) {
    Bytes rest = cursor_rest(cursor);
    for (size_t i = 0; i < rest.size; i++) {
        if (rest.data[i])
            g_string_append_c(out, (char)rest.data[i]);
        else
            g_string_append(out, "\\x00");
    }
}

static void append_thread(const EventDescriber *describer, uint64_t thread, GString *out) {
    Text label = g_hash_table_lookup(describer->labels, as_key(thread));
    g_string_append_printf(out, label ? "%" PRIu64 " \"%s\"" : "%" PRIu64 "%s", thread,
                           or_empty(label));
}

static void append_stop_reason(const EventDescriber *describer, Cursor *cursor, GString *out) {
    uint64_t status = cursor_big_endian(cursor, 2);
    uint64_t owner = cursor->remaining >= 4 ? cursor_big_endian(cursor, 4) : 0;
    if (status < G_N_ELEMENTS(stop_reasons) && stop_reasons[status])
        g_string_append(out, stop_reasons[status]);
    else
        g_string_append_printf(out, "status %" PRIu64, status);
    if (status == STOP_BLACK_HOLE && owner) {
        g_string_append(out, " owned by thread ");
        append_thread(describer, owner, out);
    }
}

static void append_cost_centres(const EventDescriber *describer, Cursor *cursor, GString *out) {
    uint64_t depth = cursor_big_endian(cursor, 1);
    for (uint64_t i = 0; i < depth; i++) {
        uint64_t id = cursor_big_endian(cursor, 4);
        Text name = g_hash_table_lookup(describer->cost_centres, as_key(id));
        g_string_append(out, i ? " < " : " ");
        if (name)
            g_string_append(out, name);
        else
            g_string_append_printf(out, "%" PRIu64, id);
    }
    if (depth == 0)
        g_string_append(out, " MAIN");
}

static void append_binary_message(Cursor *cursor, GString *out) {
    static const char *const kinds[] = {
        "record",  "description",     "file",    "process",       "location",
        "sample",  "progress",        "figures", "further event", "sample of a further event",
        "metrics", "marker's source", "pause"};
    if (cursor->remaining >= RECORD_HEAD_BYTES &&
        memcmp(cursor->at, RECORD_MAGIC, RECORD_MAGIC_BYTES) == 0) {
        size_t kind = cursor->at[RECORD_HEAD_BYTES - 1] % RECORD_CONTINUES;
        g_string_append_printf(out, "ghc-spy %s, %zu bytes",
                               kinds[kind < G_N_ELEMENTS(kinds) ? kind : 0], cursor->remaining);
        return;
    }
    Cursor message = *cursor;
    uint64_t tag = cursor_big_endian(&message, 2);
    if (tag == MESSAGE_LAST_CHUNK || tag == MESSAGE_EARLIER_CHUNK) {
        g_string_append_printf(out, "%sstack sample on cap %" PRIu64,
                               tag == MESSAGE_LAST_CHUNK ? "" : "part of a ",
                               cursor_big_endian(&message, 4));
    } else if (tag == MESSAGE_STRING) {
        g_string_append_printf(out, "stack string %" PRIu64 ": ", cursor_big_endian(&message, 8));
        cursor_bytes(&message, 2);
        append_rest(&message, out);
    } else if (tag == MESSAGE_SOURCE_LOCATION) {
        g_string_append_printf(out, "stack source location %" PRIu64,
                               cursor_big_endian(&message, 8));
    } else {
        g_string_append(out, "binary message: ");
        append_rest(cursor, out);
    }
}

// The event has 13 bytes where this is a power of two, and in later runtimes 14, with the size
// itself.
static uint64_t read_block_size(Cursor *cursor) {
    return cursor->remaining == 13 ? UINT64_C(1) << cursor_big_endian(cursor, 1) % 64
                                   : cursor_big_endian(cursor, 2);
}

static void append_field(const EventDescriber *describer, char code, Cursor *cursor, GString *out) {
    if (g_ascii_isdigit(code))
        g_string_append_printf(out, "%" PRIu64, cursor_big_endian(cursor, (size_t)(code - '0')));
    else if (strchr("abdh", code))
        cursor_bytes(cursor, (size_t)(code - 'a') + 1);
    else if (code == 't')
        append_thread(describer, cursor_big_endian(cursor, 4), out);
    else if (code == 'w')
        append_stop_reason(describer, cursor, out);
    else if (code == 'x')
        g_string_append_printf(out, "0x%" PRIx64, cursor_big_endian(cursor, 8));
    else if (code == 's')
        g_string_append(out, cursor_string(cursor));
    else if (code == 'r')
        append_rest(cursor, out);
    else if (code == 'c')
        append_cost_centres(describer, cursor, out);
    else if (code == 'z')
        g_string_append_printf(out, "%" PRIu64, read_block_size(cursor));
    else if (code == 'm')
        append_binary_message(cursor, out);
    while (code == 'l' && cursor->remaining > 0)
        g_string_append_printf(out, " %s", cursor_string(cursor));
}

void event_describer_label(EventDescriber *describer, const LogEvent *event) {
    Cursor cursor = cursor_over(event->payload);
    void *thread = as_key(cursor_big_endian(&cursor, 4));
    g_hash_table_insert(describer->labels, thread,
                        (void *)text_from_bytes(cursor.at, cursor.remaining));
}

static void take_note(EventDescriber *describer, const LogEvent *event) {
    Cursor cursor = cursor_over(event->payload);
    void *subject = as_key(cursor_big_endian(&cursor, 4));
    if (event->type == EVENT_THREAD_LABEL) {
        event_describer_label(describer, event);
    } else if (event->type == EVENT_STOP_THREAD) {
        if (cursor_big_endian(&cursor, 2) == STOP_FINISHED)
            g_hash_table_remove(describer->labels, subject);
    } else if (event->type == EVENT_COST_CENTRE) {
        const char *label = cursor_string(&cursor);
        g_hash_table_insert(describer->cost_centres, subject,
                            (void *)text_format("%s.%s", cursor_string(&cursor), label));
    }
}

void event_describe(EventDescriber *describer, const LogEvent *event, GString *out) {
    const char *template = event->type < G_N_ELEMENTS(templates) ? templates[event->type] : NULL;
    Cursor cursor = cursor_over(event->payload);
    g_string_truncate(out, 0);
    for (const char *at = template; at && *at; at++) {
        if (*at == '%')
            append_field(describer, *++at, &cursor, out);
        else
            g_string_append_c(out, *at);
    }
    // The log's own header describes what we do not know, or know in another shape.
    if (!template || cursor.failed)
        g_string_assign(out, or_empty(event_reader_description(describer->reader, event->type)));
    if (describer->marker_thread &&
        (event->type == EVENT_USER_MARKER || event->type == EVENT_USER_MESSAGE)) {
        g_string_append(out, " (thread ");
        append_thread(describer, describer->marker_thread, out);
        g_string_append_c(out, ')');
    }
    describer->marker_thread = record_marker_thread(event);
    take_note(describer, event);
}
