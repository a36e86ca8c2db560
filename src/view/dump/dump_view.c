#include "view/dump/dump_view.h"

#include "analysis/threads/dump_locks.h"
#include "analysis/threads/waiting_place.h"
#include "profile/amounts.h"
#include "profile/io_frames.h"
#include "view/dump/dump_groups.h"
#include "view/terminal.h"

// A dump of more threads than this is abridged.
#define MAX_THREADS_IN_FULL 100
#define FINISHED_WORTH_TELLING 1000

typedef struct {
    size_t locks; // and deadlocks
    size_t members;
    size_t frames;
    size_t group_lines;
} Limits;

static const Limits abridged = {.locks = 3, .members = 4, .frames = 8, .group_lines = 32};
static const Limits unabridged = {SIZE_MAX, SIZE_MAX, SIZE_MAX, SIZE_MAX};

static const char *const phrases[THREAD_STATE_COUNT] = {
    [THREAD_RUNNING] = "running",
    [THREAD_RUNNABLE] = "runnable",
    [THREAD_MVAR] = "waiting on an MVar",
    [THREAD_STM] = "waiting in STM",
    [THREAD_BLACK_HOLE] = "waiting on a black hole",
    [THREAD_IO] = "waiting for I/O",
    [THREAD_DELAY] = "in a delay",
    [THREAD_FOREIGN] = "in a foreign call",
    [THREAD_THROW_TO] = "throwing to a thread that masks exceptions",
    [THREAD_UNKNOWN] = "blocked for an unknown reason",
};

static const char *lock_noun(const WaitQueue *queue) {
    return queue->kind == THREAD_MVAR ? "MVar" : queue->kind == THREAD_STM ? "TVar" : "black hole";
}

static const char *place_of(const DumpedThread *thread) {
    g_auto(ShownStack) stack = {0};
    dump_fold_thread(thread, false, &stack);
    const Frame *frame = waiting_place(&stack);
    return frame ? frame->name : "code with no name";
}

static void print_counts(const ThreadDump *dump) {
    uint64_t counts[THREAD_STATE_COUNT] = {0};
    uint64_t managers = 0;
    uint64_t cut = 0;
    FOR_EACH_ELEMENT (const DumpedThread, thread, dump->threads) {
        *(thread->is_idle_manager ? &managers : &counts[thread->state]) += 1;
        cut += thread->status == STACK_TRUNCATED;
    }
    g_autoptr(GString) line = g_string_new(NULL);
    for (int state = 0; state < THREAD_STATE_COUNT; state++) {
        if (counts[state])
            g_string_append_printf(line, ", %s %s", spell_count(counts[state]).text,
                                   phrases[state]);
    }
    if (managers)
        g_string_append_printf(line, ", %s idle I/O or timer manager%s", spell_count(managers).text,
                               plural(managers));
    if (line->len > 0)
        print_line(STYLE_PLAIN, "%s.", line->str + strlen(", "));
    if (cut)
        print_line(STYLE_FAINT, "Only the top of %s stack%s was copied; --max-stack allows more.",
                   spell_count(cut).text, plural(cut));
    if (dump->without_callers)
        print_line(STYLE_FAINT,
                   "To keep the pause short, no callers were inferred for %s thread%s.",
                   spell_count(dump->without_callers).text, plural(dump->without_callers));
    if (dump->finished.old >= FINISHED_WORTH_TELLING)
        print_line(
            STYLE_HOT,
            "%s finished threads are still in memory. Each stays for as long as its ThreadId "
            "is kept; 'ghc-spy heap' shows what keeps them.",
            spell_count(dump->finished.all).text);
}

static void print_pending_collection(const ThreadDump *dump) {
    const DumpedThread *culprit =
        dump->pending.is_waiting ? thread_dump_find(dump, dump->pending.thread) : NULL;
    if (!culprit)
        return;
    const Frame *leaf = location_innermost(culprit->stack[culprit->depth - 1]);
    print_line(STYLE_HOT,
               "A garbage collection is pending, and all others wait for thread %" PRIu64
               " to stop. It is in %s, in %s.",
               culprit->id, place_of(culprit),
               leaf->kind == FRAME_FOREIGN ? "an unsafe foreign call; import that as safe"
                                           : "code that does not allocate; if that is a long loop, "
                                             "compile it with -fno-omit-yields");
}

static void print_deadlocks(const ThreadDump *dump, const Limits *limits) {
    g_autoptr(GPtrArray) circles = dump_deadlocks(dump);
    for (guint i = 0; i < MIN(circles->len, limits->locks); i++) {
        const GPtrArray *circle = circles->pdata[i];
        const DumpedThread *first = circle->pdata[0];
        g_autoptr(GString) line = g_string_new(NULL);
        for (guint j = 0; j < MIN(circle->len, limits->members); j++) {
            const DumpedThread *thread = circle->pdata[j];
            g_string_append_printf(line, "thread %" PRIu64 " (%s)%s waits for ", thread->id,
                                   place_of(thread), j > 0 ? ", which" : "");
        }
        print_line(STYLE_HOT, "Deadlock: %s%sthread %" PRIu64 ".", line->str,
                   circle->len > limits->members ? "others, and so for " : "", first->id);
    }
}

static void print_locks(const ThreadDump *dump, const Limits *limits) {
    g_autoptr(GArray) locks = dump_locks(dump);
    if (locks->len > 0)
        print_heading("Locks, by the length of their queues");
    for (guint i = 0; i < MIN(locks->len, limits->locks); i++) {
        const DumpedLock *lock = &g_array_index(locks, DumpedLock, i);
        g_autofree char *holder = lock->holder
                                      ? g_strdup_printf("; held by thread %" PRIu64 ", in %s",
                                                        lock->holder->id, place_of(lock->holder))
                                      : NULL;
        print_line(STYLE_PLAIN, "  %s 0x%" PRIx64 ": %s waiter%s, in %s%s", lock_noun(lock->queue),
                   lock->queue->lock, spell_count(lock->queue->length).text,
                   plural(lock->queue->length), place_of(lock->waiter), or_empty(holder));
    }
    if (locks->len > limits->locks)
        print_line(STYLE_FAINT, "  and %s more", spell_count(locks->len - limits->locks).text);
}

static char *describe_wait(const ThreadGroup *group) {
    const DumpedThread *first = group->threads->pdata[0];
    const WaitQueue *queue = group->queue;
    if (first->state == THREAD_MVAR && queue && queue->length > 1)
        return g_strdup_printf("waiting on MVar 0x%" PRIx64 ", which has %s waiters", queue->lock,
                               spell_count(queue->length).text);
    if (first->state == THREAD_MVAR && first->queue && group->threads->len == 1)
        return g_strdup_printf("waiting on MVar 0x%" PRIx64, first->queue->lock);
    if (first->state == THREAD_MVAR)
        return g_strdup("waiting on an MVar each");
    if (first->state == THREAD_STM && queue)
        return g_strdup_printf("waiting in STM for TVar 0x%" PRIx64, queue->lock);
    if (first->awaited && (queue || first->state == THREAD_THROW_TO))
        return g_strdup_printf("%s: thread %" PRIu64 "%s", phrases[first->state], first->awaited,
                               queue ? " owns it" : "");
    if (first->peer)
        return g_strdup_printf("%s: %s", phrases[first->state], first->peer);
    return g_strconcat(phrases[first->state],
                       first->is_doomed ? " a transaction that will have to start again" : "",
                       NULL);
}

static void print_members(const ThreadGroup *group, const Limits *limits) {
    g_autoptr(GString) members = g_string_new(NULL);
    for (guint i = 0; i < MIN(group->threads->len, limits->members); i++) {
        const DumpedThread *thread = group->threads->pdata[i];
        g_string_append_printf(members, "%s%" PRIu64, i > 0 ? ", " : "  thread ", thread->id);
        if (thread->label)
            g_string_append_printf(members, " \"%s\"", thread->label);
        if (thread->capability != NO_CAPABILITY)
            g_string_append_printf(members, " (cap %u)", thread->capability);
        if (thread->queue && !group->queue && group->threads->len > 1 && limits == &unabridged)
            g_string_append_printf(members, " on 0x%" PRIx64, thread->queue->lock);
    }
    if (group->threads->len > limits->members)
        g_string_append_printf(members, " and %s more",
                               spell_count(group->threads->len - limits->members).text);
    print_line(STYLE_COOL, "%s", members->str);
}

// Returns how many lines it took.
static size_t print_group(const ThreadGroup *group, bool raw, const Limits *limits) {
    g_autofree char *wait = describe_wait(group);
    print_heading("%s thread%s %s", spell_count(group->threads->len).text,
                  plural(group->threads->len), wait);
    print_members(group, limits);
    g_auto(ShownStack) stack = {0};
    dump_fold_thread(group->threads->pdata[0], raw, &stack);
    size_t shown_count = MIN(stack.depth, limits->frames);
    for (size_t i = stack.depth; i-- > stack.depth - shown_count;) {
        const ShownFrame *shown = &stack.frames[i];
        g_autofree char *position = frame_source_position(shown->frame);
        g_autoptr(GString) name = g_string_new(shown->frame->name);
        if (shown->frame->is_inferred)
            g_string_append(name, INFERRED_MARK);
        else if (shown->repeats > 2)
            g_string_append_printf(name, " x%s", spell_count(shown->repeats).text);
        print_name((size_t)printf("    "), name->str, position);
    }
    if (shown_count < stack.depth)
        print_line(STYLE_FAINT, "    and %s more", spell_count(stack.depth - shown_count).text);
    return 3 + shown_count + (shown_count < stack.depth);
}

void dump_print_text(const ThreadDump *dump, bool raw, bool shows_all) {
    const Limits *limits =
        shows_all || dump->threads->len <= MAX_THREADS_IN_FULL ? &unabridged : &abridged;
    print_line(STYLE_HEADING, "%s (pid %u), %s: %s thread%s", or_empty(dump->process.name),
               dump->process.pid, or_empty(dump->process.runtime),
               spell_count(dump->threads->len).text, plural(dump->threads->len));
    if (dump->pause)
        print_line(STYLE_FAINT, "It was paused for %s.", spell_time(dump->pause).text);
    print_counts(dump);
    print_pending_collection(dump);
    if (dump->stuck_child.pid)
        print_line(STYLE_HOT, FULL_PIPE_PROBLEM " " FULL_PIPE_REMEDY, dump->stuck_child.name,
                   dump->stuck_child.pid, spell_time(STUCK_TIME).text);
    print_deadlocks(dump, limits);
    print_locks(dump, limits);
    g_autoptr(GPtrArray) groups = dump_groups(dump, raw, limits->locks);
    size_t lines = 0;
    uint64_t left_out = 0;
    FOR_EACH (const ThreadGroup *, group, groups) {
        if (((const DumpedThread *)group->threads->pdata[0])->is_idle_manager && !shows_all && !raw)
            continue;
        if (lines < limits->group_lines)
            lines += print_group(group, raw, limits);
        else
            left_out += group->threads->len;
    }
    if (limits != &abridged)
        return;
    putchar('\n');
    if (left_out)
        print_line(STYLE_FAINT, "The stacks of %s more thread%s are left out.",
                   spell_count(left_out).text, plural(left_out));
    print_line(STYLE_FAINT, "--all or --json lists every thread and frame.");
}
