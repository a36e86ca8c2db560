// Writes the fuzzers' first inputs, from the unit tests' fixtures, into folders of the current one.
#include "../fixtures/info_table_maps.h"
#include "../fixtures/made_recording.h"
#include "../fixtures/thread.h"

#include "names/recovery/recovered_names.h"

static void write_seed(const char *fuzzer, const void *data, size_t size) {
    static int count;
    g_autofree char *path = g_strdup_printf("%s/seed-%d", fuzzer, count++);
    if (g_mkdir_with_parents(fuzzer, 0755) != 0 ||
        !g_file_set_contents(path, data, (gssize)size, NULL))
        g_error("cannot write %s", path);
}

// Far smaller than a real recording, so that a mutation is quick and often hits what matters.
static void write_small_recording(const char *events) {
    g_autoptr(MadeRecording) made = made_recording_create(events);
    made_marker(made, 5, 1, "START request");
    for (uint32_t i = 0; i < 6; i++)
        made_sample(made,
                    (Sample){10 + i, 100, .haskell_thread = 1, .event = i % made->info.event_count,
                             .count = i, .timing = {i / 2, 1, 1}},
                    i % 2 ? "main;go;go;go;leaf" : "main;other");
    made_marker(made, 20, 1, "STOP request");
    recording_writer_finish(made->writer, 30, &(Losses){{2}});
    write_seed("eventlog", made->events.output->data, made->events.output->len);
}

int main(void) {
    write_small_recording("cpu");
    write_small_recording("wall,alloc");
    write_small_recording("heap,gc,exceptions");
    write_small_recording("requests,io,wall");
    for (MapLayout layout = 0; layout < MAP_LAYOUT_COUNT; layout++) {
        g_auto(FakeProgram) program = fake_program();
        fake_add_map(&program, layout);
        g_autoptr(GByteArray) file = fake_link(&program);
        write_seed("info_table_map", file->data, file->len);
    }
    for (uint32_t seed = 0; seed < 4; seed++) {
        g_auto(FakeThread) thread = fake_thread(seed, 2, 0);
        g_autofree Snapshot *snapshot =
            seed % 2 ? fake_snapshot(&thread, MIB) : fake_snapshot_running(&thread, thread.sp);
        write_seed("snapshot", snapshot, snapshot->size);
    }
    g_autoptr(NameList) list = name_list_create();
    name_list_add_symbol(list, (Symbol){0x1000, "Main_go_info", 32});
    name_list_add_module(list, (Extent){0x1000, 0x2000}, "rows-1.0", "Data.Row", true);
    name_list_add_module(list, (Extent){0x2000, 0x3000}, NULL, "Main", false);
    g_autoptr(GBytes) cache = name_list_encode(list, 1);
    write_seed("name_cache", g_bytes_get_data(cache, NULL), g_bytes_get_size(cache));
    static const char command[] = "\xf0\x9e\x97\x8c\0\x12ghc-stack-profiler\1";
    write_seed("control", command, sizeof command - 1);
    static const char *const symbols[] = {"basezm4zi1_GHCziBase_zdfShowZ2Tzuzdcz3bbU_info",
                                          "_Main_sat_s1Ab_entry", "_ZN6plugin5churnIiEET_S1_",
                                          "_RNvCs15kBYyAo9fc_7mycrate7example"};
    for (size_t i = 0; i < G_N_ELEMENTS(symbols); i++)
        write_seed("symbol", symbols[i], strlen(symbols[i]));
    return 0;
}
