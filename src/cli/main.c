#include "cli/commands.h"

#include "base/log.h"
#include "base/output.h"
#include "names/recovery/name_search_steps.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>

enum { EXIT_USAGE = 2 };

static int run_command(const Command *command, char **arguments, GError **error) {
    g_autofree void *settings = g_malloc0(command->settings_size);
    char **operands = options_parse(command, arguments, settings, error);
    int status = operands ? command->run(settings, operands, error) : 0;
    options_release(command, settings);
    return status;
}

static int dispatch(char **arguments, GError **error) {
    const char *name = arguments[0];
    if (!name)
        return fail_as(error, ERROR_USAGE,
                       "a command is missing; try 'ghc-spy record -- PROGRAM', or 'ghc-spy help'");
    if (strcmp(name, "--version") == 0 || strcmp(name, "-V") == 0) {
        puts("ghc-spy " VERSION);
        return 0;
    }
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0)
        name = "help";
    const Command *command = command_named(name, error);
    return command ? run_command(command, arguments, error) : 0;
}

// Or else a file that we open could become standard output or error.
static void occupy_standard_descriptors(void) {
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
            _exit(EXIT_FAILURE);
    }
}

int main(int count, char **arguments) {
    name_search_serve(arguments);
    occupy_standard_descriptors();
    signal(SIGXFSZ, SIG_IGN);
    g_autoptr(GError) error = NULL;
    int status = dispatch(arguments + (count > 0), &error);
    if (!error && (fflush(stdout) != 0 || ferror(stdout)))
        output_failed("-", errno, &error);
    log_clear_status();
    if (!error)
        return status;
    log_notice("%s", error->message);
    return error->code == ERROR_USAGE ? EXIT_USAGE : EXIT_FAILURE;
}
