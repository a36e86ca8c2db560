#include "cli/commands.h"
#include "cli/live.h"
#include "cli/reading.h"

#include "view/dump/dump_view.h"

typedef struct {
    DumpOptions dump;
    uint64_t pid;
    const char *core;
    bool json;
    bool raw;
    bool all;
} Settings;

static const Option options[] = {
    {"pid", 'p', "PID", parse_count, offsetof(Settings, pid), "the running program", 1, INT32_MAX},
    {"core", 0, "FILE", parse_string, offsetof(Settings, core), "a core dump of one"},
    {"json", 0, NULL, parse_flag, offsetof(Settings, json), "print JSON"},
    {"all", 0, NULL, parse_flag, offsetof(Settings, all),
     "list every thread and frame, however many"},
    {"raw", 0, NULL, parse_flag, offsetof(Settings, raw),
     "keep recursion and the runtime's own frames"},
    MAX_STACK_OPTION(offsetof(Settings, dump.capture.max_stack)),
    NO_INFERRED_OPTION(offsetof(Settings, dump.capture.no_inferred)),
    {"max-pause", 0, "TIME", parse_time, offsetof(Settings, dump.max_pause),
     "give up if the program would be stopped for longer (1s)", 1e6},
    {0},
};

static int run(void *pointer, char **operands, GError **error) {
    Settings *settings = pointer;
    if (!settings->pid == !settings->core)
        return fail_as(error, ERROR_USAGE,
                       "dump needs one program; give either -p PID or --core FILE");
    if (!symbol_sources_check(&settings->dump.symbols, error))
        return 0;
    g_autoptr(ThreadDump) dump =
        thread_dump_take((pid_t)settings->pid, settings->core, &settings->dump, error);
    if (dump && settings->json)
        dump_print_json(dump, settings->raw);
    else if (dump)
        dump_print_text(dump, settings->raw, settings->all);
    return 0;
}

const Command dump_command = {
    "dump",
    "List every Haskell thread, and what it waits for",
    "-p PID",
    "ghc-spy dump -p 1234\nghc-spy dump --core core.1234 --json",
    0,
    0,
    {{"Options", options}, {"Names", symbol_options, offsetof(Settings, dump.symbols)}},
    sizeof(Settings),
    run,
};
