#include "events/live/object_tables.h"

#include "capture/bpf_sampler.h"

#include "code_hints.h"
#include "runtime_facts.h"
#include "sampler.skel.h"

#include <bpf/bpf.h>

static int numbers_of(const Sampler *sampler) {
    return bpf_map__fd(bpf_sampler_program(sampler_backend(sampler))->maps.object_table_numbers);
}

static uint32_t find_free_table(int numbers) {
    uint64_t used = 0;
    G_STATIC_ASSERT(MAX_OBJECT_TABLES < 64);
    ObjectTableKey key;
    uint32_t number;
    for (const void *last = NULL; bpf_map_get_next_key(numbers, last, &key) == 0; last = &key) {
        if (bpf_map_lookup_elem(numbers, &key, &number) == 0)
            used |= UINT64_C(1) << number;
    }
    return (uint32_t)__builtin_ctzll(~used);
}

bool object_table_open(const Sampler *sampler, ObjectTableKey key, const Runtime *runtime) {
    object_table_close(sampler, key);
    uint32_t number = find_free_table(numbers_of(sampler));
    g_autofree ObjectTable *table = g_new0(ObjectTable, 1);
    table->generations = runtime->generations;
    table->generation_bytes = runtime->generation_bytes;
    table->generation_count = runtime->generation_count;
    table->salt = g_random_int();
    table->pinned_offset = runtime->file.layout.capability_pinned_block;
    int tables = bpf_map__fd(bpf_sampler_program(sampler_backend(sampler))->maps.object_tables);
    return bpf_map_update_elem(tables, &number, table, BPF_ANY) == 0 &&
           bpf_map_update_elem(numbers_of(sampler), &key, &number, BPF_ANY) == 0;
}

void object_table_close(const Sampler *sampler, ObjectTableKey key) {
    bpf_map_delete_elem(numbers_of(sampler), &key);
}
