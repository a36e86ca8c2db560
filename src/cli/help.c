// The table of commands, and the help, manual page and shell completions that are made from it.
#include "cli/commands.h"

#include <stdio.h>

#define TAGLINE "a sampling profiler for Haskell programs that works from outside"

typedef enum { PRINT_HELP, PRINT_MANUAL, PRINT_BASH, PRINT_ZSH } Printed;

static const Command *const commands[] = {
    &record_command,
    &report_command,
    &export_command,
    &top_command,
    &dump_command,
    &heap_command,
    &diff_command,
    &annotate_command,
    &inspect_command,
    &events_command,
    &agent_command,
    &help_command,
    NULL,
};

const Command *command_named(const char *name, GError **error) {
    for (const Command *const *command = commands; *command; command++) {
        if (strcmp((*command)->name, name) == 0)
            return *command;
    }
    fail_as(error, ERROR_USAGE, "there is no command '%s'; 'ghc-spy help' lists them", name);
    return NULL;
}

static void print_overview(void) {
    puts("ghc-spy: " TAGLINE "\n\nUsage: ghc-spy COMMAND [OPTIONS]\n");
    for (const Command *const *command = commands; *command; command++)
        printf("  %-10s %s\n", (*command)->name, (*command)->summary);
    puts("\n'ghc-spy COMMAND --help' tells more, and 'ghc-spy --version' the version.");
}

static void print_roff(const char *request, const char *text) {
    g_autoptr(GString) escaped = g_string_new(text);
    g_string_replace(escaped, "\\", "\\e", 0);
    g_string_replace(escaped, "-", "\\-", 0);
    printf("%s\n\\&%s\n", request, g_strchug(escaped->str));
}

static void print_manual(void) {
    puts(".TH GHC-SPY 1 \"\" \"ghc-spy " VERSION "\"\n.SH NAME\nghc-spy \\- " TAGLINE "\n"
         ".SH SYNOPSIS\n.B ghc-spy\n.I COMMAND\n[OPTIONS]\n.SH COMMANDS");
    for (const Command *const *command = commands; *command; command++) {
        printf(".SS \"%s %s\"\n%s.\n", (*command)->name, (*command)->operands, (*command)->summary);
        FOR_EACH_OPTION (group, option, *command) {
            g_autofree char *spelling = option_spelling(option);
            print_roff(".TP", spelling);
            print_roff(".", option->help);
        }
        print_roff(".PP\n.EX", (*command)->examples);
        puts(".EE");
    }
    puts(".SH \"EXIT STATUS\"\n0 on success, 1 on failure and 2 on bad usage. With a command to "
         "launch, that command's status. 3 when the total grew by more than diff "
         "\\-\\-fail\\-above allows.\n"
         ".SH ENVIRONMENT\n.TP\nDEBUGINFOD_URLS\nServers to ask for debug "
         "files.\n.TP\nNO_COLOR\nTurns colour off.\n"
         ".TP\nXDG_CACHE_HOME\nWhere recovered names are kept.\n.SH \"SEE ALSO\"\nThe pages in "
         "/usr/share/doc/ghc-spy.");
}

static void print_bash_command(const Command *command) {
    printf("    %s)\n        case $previous in\n", command->name);
    FOR_EACH_OPTION (group, option, command) {
        g_autofree char *choices =
            option->parse == parse_choice ? g_strdup(option->argument) : NULL;
        if (choices)
            printf("        --%s) words='%s' ;;\n", option->name, g_strdelimit(choices, "|", ' '));
    }
    printf("        *) [[ $current == -* ]] && words='--help");
    FOR_EACH_OPTION (group, option, command)
        printf(" --%s", option->name);
    puts("' ;;\n        esac ;;");
}

static void print_bash(void) {
    puts("# shellcheck shell=bash\n_ghc_spy() {\n"
         "    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} "
         "words=\n"
         "    case ${COMP_WORDS[1]} in");
    for (const Command *const *command = commands; *command; command++)
        print_bash_command(*command);
    printf("    esac\n    ((COMP_CWORD == 1)) && words='");
    for (const Command *const *command = commands; *command; command++)
        printf("%s ", (*command)->name);
    puts("--version'\n    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- "
         "\"$current\")\n}\ncomplete -o default -F _ghc_spy ghc-spy");
}

static void print_zsh_option(const Option *option) {
    g_autofree char *help = g_strdelimit(g_strdup(option->help), "[]:", ' ');
    g_autofree char *choices = option->parse == parse_choice
                                   ? g_strdup_printf("(%s)", option->argument)
                                   : g_strdup("_files");
    g_autofree char *value = option->argument
                                 ? g_strdup_printf(":value:%s", g_strdelimit(choices, "|", ' '))
                                 : g_strdup("");
    g_autofree char *rest = g_strdup_printf("[%s]%s", help, value);
    g_autofree char *quoted = g_shell_quote(rest);
    printf(" \\\n        '*--%s'%s", option->name, quoted);
    if (option->letter)
        printf(" '*-%c'%s", option->letter, quoted);
}

static void print_zsh(void) {
    puts("#compdef ghc-spy\nlocal -a subcommands=(");
    for (const Command *const *command = commands; *command; command++) {
        g_autofree char *summary = g_shell_quote((*command)->summary);
        printf("    %s:%s\n", (*command)->name, summary);
    }
    puts(")\nif ((CURRENT == 2)); then\n    _describe command subcommands\n    return\nfi\nshift "
         "words\n((CURRENT--))\ncase $words[1] in");
    for (const Command *const *command = commands; *command; command++) {
        printf("    %s) _arguments -S '*:file:_files'", (*command)->name);
        FOR_EACH_OPTION (group, option, *command)
            print_zsh_option(option);
        puts(" ;;");
    }
    puts("esac");
}

static int run(void *settings, char **operands, GError **error) {
    static void (*const printers[])(void) = {print_overview, print_manual, print_bash, print_zsh};
    const Command *command = operands[0] ? command_named(operands[0], error) : NULL;
    if (command)
        command_print_help(command);
    else if (!operands[0])
        printers[*(Printed *)settings]();
    return 0;
}

static const Option options[] = {
    {"as", 0, "man|bash|zsh", parse_choice, 0, "print the manual page, or a shell's completions",
     PRINT_MANUAL},
    {0},
};

const Command help_command = {
    "help",
    "Describe the commands",
    "[COMMAND]",
    "ghc-spy help record",
    0,
    1,
    {{"Options", options}},
    sizeof(Printed),
    run,
};
