#include "cli/commands.h"
#include "cli/reading.h"

#include "view/inspection_view.h"

typedef struct {
    SymbolSources symbols;
    uint64_t pid;
    bool json;
} Settings;

static const Option options[] = {
    {"pid", 'p', "PID", parse_count, offsetof(Settings, pid), "a running program", 1, INT32_MAX},
    {"json", 0, NULL, parse_flag, offsetof(Settings, json), "print JSON"},
    {0},
};

static int run(void *pointer, char **operands, GError **error) {
    const Settings *settings = pointer;
    if (!settings->pid == !operands[0])
        return fail_as(error, ERROR_USAGE,
                       "inspect needs one program; give either a file or -p PID");
    g_autoptr(Inspection) inspection =
        operands[0] ? inspect_file(operands[0], &settings->symbols, error)
                    : inspect_process((pid_t)settings->pid, &settings->symbols, error);
    if (inspection)
        (settings->json ? inspection_print_json : inspection_print_text)(inspection);
    return 0;
}

const Command inspect_command = {
    "inspect",
    "Say what is known about a program, and how to get better names",
    "BINARY | -p PID",
    "ghc-spy inspect /usr/bin/pandoc\nghc-spy inspect -p 1234 --json",
    0,
    1,
    {{"Options", options}, {"Names", symbol_options, offsetof(Settings, symbols)}},
    sizeof(Settings),
    run,
};
