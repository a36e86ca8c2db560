#include "view/dump_view.h"

#include "export/json.h"
#include "profile/amounts.h"
#include "profile/fold.h"
#include "view/terminal.h"

// Threads in the same state with the same stack.
typedef struct {
    GPtrArray *threads;
    guint order; // of its first thread, or of the first that waits on the same MVar
} Group;

static void fold_thread(const DumpedThread *thread, bool raw, ShownStack *out) {
    out->depth = 0;
    fold_sample(&(Sample){.stack = thread->stack, .depth = thread->depth}, &(FoldRules){raw}, out);
}

static void group_destroy(void *group) {
    g_ptr_array_unref(((Group *)group)->threads);
    g_free(group);
}

static int compare_groups(const void *a, const void *b) {
    return COMPARE((*(Group *const *)a)->order, (*(Group *const *)b)->order);
}

static GHashTable *count_waiters(const ThreadDump *dump) {
    GHashTable *waiters = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < dump->threads->len; i++) {
        void *subject = as_key(g_array_index(dump->threads, DumpedThread, i).waits_for);
        g_hash_table_insert(waiters, subject,
                            as_key(GPOINTER_TO_SIZE(g_hash_table_lookup(waiters, subject)) + 1));
    }
    return waiters;
}

// Threads that each have an MVar to themselves are still alike.
static uint64_t shared_subject(const DumpedThread *thread, GHashTable *waiters) {
    bool is_alone = GPOINTER_TO_SIZE(g_hash_table_lookup(waiters, as_key(thread->waits_for))) < 2;
    return thread->state == THREAD_MVAR && is_alone ? 0 : thread->waits_for;
}

static GPtrArray *group_threads(const ThreadDump *dump, GHashTable *waiters, bool raw) {
    GPtrArray *groups = g_ptr_array_new_with_free_func(group_destroy);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) first_waiter = g_hash_table_new(NULL, NULL);
    g_auto(ShownStack) stack = {0};
    for (guint i = 0; i < dump->threads->len; i++) {
        DumpedThread *thread = &g_array_index(dump->threads, DumpedThread, i);
        uint64_t subject = shared_subject(thread, waiters);
        fold_thread(thread, raw, &stack);
        g_autoptr(GString) key = g_string_new(NULL);
        g_string_printf(key, "%d %" PRIu64, thread->state, subject);
        for (size_t j = 0; j < stack.depth; j++)
            g_string_append_printf(key, " %p:%u", (const void *)stack.frames[j].frame->name,
                                   stack.frames[j].frame->line);
        Group *group = g_hash_table_lookup(by_key, key->str);
        if (!group) {
            if (!subject || !g_hash_table_contains(first_waiter, as_key(subject)))
                g_hash_table_insert(first_waiter, as_key(subject), as_key(i));
            group = g_new(Group, 1);
            *group = (Group){g_ptr_array_new(),
                             GPOINTER_TO_UINT(g_hash_table_lookup(first_waiter, as_key(subject)))};
            g_ptr_array_add(groups, group);
            g_hash_table_insert(by_key, g_strdup(key->str), group);
        }
        g_ptr_array_add(group->threads, thread);
    }
    g_ptr_array_sort(groups, compare_groups);
    return groups;
}

static char *describe_wait(const Group *group, GHashTable *waiters) {
    static const char *const phrases[THREAD_STATE_COUNT] = {
        "running",
        "runnable",
        "waiting on an MVar each",
        "waiting in STM",
        "waiting on a black hole",
        "waiting for I/O",
        "in a delay",
        "in a foreign call",
        "throwing to a thread that masks exceptions"};
    const DumpedThread *first = group->threads->pdata[0];
    size_t sharing = GPOINTER_TO_SIZE(g_hash_table_lookup(waiters, as_key(first->waits_for)));
    if (first->state == THREAD_MVAR && sharing > 1)
        return g_strdup_printf("waiting on MVar 0x%" PRIx64 ", which has %zu waiters",
                               first->waits_for, sharing);
    if (first->state == THREAD_MVAR && group->threads->len == 1)
        return g_strdup_printf("waiting on MVar 0x%" PRIx64, first->waits_for);
    if (first->state != THREAD_MVAR && first->waits_for)
        return g_strdup_printf("%s: thread %" PRIu64 "%s", phrases[first->state], first->waits_for,
                               first->state == THREAD_BLACK_HOLE ? " owns it" : "");
    return g_strdup(phrases[first->state]);
}

static void print_group(const Group *group, GHashTable *waiters, bool raw) {
    g_autofree char *wait = describe_wait(group, waiters);
    print_heading("%s thread%s %s", spell_count(group->threads->len).text,
                  plural(group->threads->len), wait);
    g_autoptr(GString) members = g_string_new(NULL);
    FOR_EACH (const DumpedThread *, thread, group->threads) {
        g_string_append_printf(members, "%s%" PRIu64, members->len ? ", " : "  thread ",
                               thread->id);
        if (thread->label)
            g_string_append_printf(members, " \"%s\"", thread->label);
        if (thread->capability != NO_CAPABILITY)
            g_string_append_printf(members, " (cap %u)", thread->capability);
        if (thread->state == THREAD_MVAR && group->threads->len > 1 &&
            !shared_subject(thread, waiters))
            g_string_append_printf(members, " on 0x%" PRIx64, thread->waits_for);
    }
    print_line(STYLE_COOL, "%s", members->str);
    g_auto(ShownStack) stack = {0};
    fold_thread(group->threads->pdata[0], raw, &stack);
    for (size_t i = stack.depth; i-- > 0;) {
        const ShownFrame *shown = &stack.frames[i];
        g_autofree char *position = frame_source_position(shown->frame);
        g_autofree char *name =
            shown->repeats > 2
                ? g_strdup_printf("%s x%s", shown->frame->name, spell_count(shown->repeats).text)
                : NULL;
        print_name((size_t)printf("    "), name ? name : shown->frame->name, position);
    }
}

void dump_print_text(const ThreadDump *dump, bool raw) {
    print_line(STYLE_HEADING, "%s (pid %u), %s: %s thread%s", or_empty(dump->process.name),
               dump->process.pid, or_empty(dump->process.runtime),
               spell_count(dump->threads->len).text, plural(dump->threads->len));
    if (dump->pause)
        print_line(STYLE_FAINT, "It was paused for %s.", spell_time(dump->pause).text);
    g_autoptr(GHashTable) waiters = count_waiters(dump);
    g_autoptr(GPtrArray) groups = group_threads(dump, waiters, raw);
    FOR_EACH (const Group *, group, groups)
        print_group(group, waiters, raw);
}

static json_t *thread_json(const DumpedThread *thread, const ShownStack *stack) {
    json_t *names = json_array();
    json_t *sources = json_array();
    for (size_t i = stack->depth; i-- > 0;) {
        g_autofree char *position = frame_source_position(stack->frames[i].frame);
        json_array_append_new(names, json_text(stack->frames[i].frame->name));
        json_array_append_new(sources, json_text(position));
    }
    g_autofree char *mvar =
        thread->state == THREAD_MVAR ? g_strdup_printf("0x%" PRIx64, thread->waits_for) : NULL;
    return json_pack(
        "{so so ss so so so so so so}", "id", json_count(thread->id), "label",
        json_text(thread->label), "state", thread_state_name(thread->state), "capability",
        thread->capability == NO_CAPABILITY ? json_null() : json_count(thread->capability),
        "os_thread", thread->os_thread ? json_count(thread->os_thread) : json_null(), "mvar",
        json_text(mvar), "waits_for_thread",
        !mvar && thread->waits_for ? json_count(thread->waits_for) : json_null(), "stack", names,
        "sources", sources);
}

void dump_print_json(const ThreadDump *dump, bool raw) {
    json_t *threads = json_array();
    g_auto(ShownStack) stack = {0};
    for (guint i = 0; i < dump->threads->len; i++) {
        const DumpedThread *thread = &g_array_index(dump->threads, DumpedThread, i);
        fold_thread(thread, raw, &stack);
        json_array_append_new(threads, thread_json(thread, &stack));
    }
    json_write(json_pack("{so so so so so}", "pid", json_count(dump->process.pid), "name",
                         json_text(dump->process.name), "runtime", json_text(dump->process.runtime),
                         "pause", json_count(dump->pause), "threads", threads),
               stdout, true);
}
