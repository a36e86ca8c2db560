#include "export/page/threads.h"

// A server may start a thread for each request. Those past this many are not told apart.
#define MOST_THREADS_SEEN 200000

typedef struct {
    uint64_t id; // of its process in the upper half
    Text label;
} ThreadKey;

static guint hash_key(const void *key) {
    return g_int64_hash(key) + g_direct_hash(((const ThreadKey *)key)->label);
}

static gboolean same_key(const void *left, const void *right) {
    const ThreadKey *a = left;
    const ThreadKey *b = right;
    return a->id == b->id && a->label == b->label;
}

static void key_destroy(void *key) {
    text_unref(((ThreadKey *)key)->label);
    g_free(key);
}

static void entry_clear(void *entry) {
    text_unref(((PageThread *)entry)->name);
    text_unref(((PageThread *)entry)->label);
}

void page_threads_init(PageThreads *threads) {
    *threads = (PageThreads){ARRAY_OF(PageThread, entry_clear), g_hash_table_new(NULL, NULL),
                             g_hash_table_new_full(hash_key, same_key, key_destroy, NULL)};
}

void page_threads_clear(PageThreads *threads) {
    g_clear_pointer(&threads->entries, g_array_unref);
    g_clear_pointer(&threads->numbers, g_hash_table_unref);
    g_clear_pointer(&threads->seen, g_hash_table_unref);
}

static PageThread *entry_of(const PageThreads *threads, uint32_t number) {
    return &g_array_index(threads->entries, PageThread, number);
}

uint32_t page_threads_named(PageThreads *threads, Text name, Text label) {
    uint32_t number;
    if (table_number(threads->numbers, name, &number))
        g_array_append_vals(threads->entries, &(PageThread){text_ref(name), text_ref(label)}, 1);
    return number;
}

// Labels too may be countless, so one gets an entry only while there are under `most`.
static uint32_t shared_entry(PageThreads *threads, Text label, size_t most) {
    g_auto(Text) name = label ? text_format("other threads \"%s\"", label) : NULL;
    if (name && (threads->entries->len < most || g_hash_table_contains(threads->numbers, name)))
        return page_threads_named(threads, name, label);
    text_replace(&name, text_new("other threads"));
    return page_threads_named(threads, name, NULL);
}

uint32_t page_threads_add(PageThreads *threads, const Sample *sample, bool names_process) {
    bool is_told_apart = g_hash_table_size(threads->seen) < MOST_THREADS_SEEN;
    uint32_t id = sample->haskell_thread ? (uint32_t)sample->haskell_thread : ~sample->os_thread;
    ThreadKey key = {(uint64_t)sample->process->id << 32 | id, sample->label};
    void *number;
    if (g_hash_table_lookup_extended(threads->seen, &key, NULL, &number)) {
        is_told_apart = true;
    } else if (is_told_apart) {
        g_auto(Text) name = sample_thread_name(sample);
        g_auto(Text) process = names_process ? sampled_process_title(sample->process) : NULL;
        if (process)
            text_replace(&name, text_format("%s, %s", process, name));
        number = as_key(page_threads_named(threads, name, sample->label));
        text_ref(key.label);
        g_hash_table_insert(threads->seen, g_memdup2(&key, sizeof key), number);
    }
    uint32_t entry = is_told_apart
                         ? GPOINTER_TO_UINT(number)
                         : shared_entry(threads, sample->label, (size_t)2 * MOST_THREADS_SEEN);
    entry_of(threads, entry)->weight += sample->weight;
    return entry;
}

static int compare_weights(const void *left, const void *right, void *threads) {
    return COMPARE(entry_of(threads, *(const uint32_t *)right)->weight,
                   entry_of(threads, *(const uint32_t *)left)->weight);
}

uint32_t *page_threads_reduce(PageThreads *threads, size_t most) {
    g_autoptr(GArray) order = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = 0; i < threads->entries->len; i++)
        g_array_append_val(order, i);
    g_array_sort_with_data(order, compare_weights, threads);
    PageThreads reduced;
    page_threads_init(&reduced);
    uint32_t *numbers = g_new(uint32_t, order->len + 1);
    for (uint32_t rank = 0; rank < order->len; rank++) {
        uint32_t old = g_array_index(order, uint32_t, rank);
        const PageThread *entry = entry_of(threads, old);
        numbers[old] = rank < most ? page_threads_named(&reduced, entry->name, entry->label)
                                   : shared_entry(&reduced, entry->label, 2 * most);
        entry_of(&reduced, numbers[old])->weight += entry->weight;
    }
    page_threads_clear(threads);
    *threads = reduced;
    return numbers;
}
