#include "base/log.h"

#include "base/text.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

static GMutex lock;
static bool status_shown;
static GString *held_notices;

static void erase_status(void) {
    if (status_shown)
        fputs(ERASE_LINE, stderr);
    status_shown = false;
}

void log_notice(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *printable = text_printable(message);

    g_mutex_lock(&lock);
    erase_status();
    if (held_notices)
        g_string_append_printf(held_notices, "ghc-spy: %s\n", printable);
    else
        fprintf(stderr, "ghc-spy: %s\n", printable);
    g_mutex_unlock(&lock);
}

void log_status(const char *format, ...) {
    struct winsize window;
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) != 0 || g_strcmp0(g_getenv("TERM"), "dumb") == 0)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *line = text_fitted(message, window.ws_col > 1 ? window.ws_col - 1U : 79);

    g_mutex_lock(&lock);
    if (!held_notices) {
        fprintf(stderr, ERASE_LINE "%s\r", line);
        status_shown = true;
    }
    g_mutex_unlock(&lock);
}

void log_clear_status(void) {
    g_mutex_lock(&lock);
    erase_status();
    g_mutex_unlock(&lock);
}

void log_hold(bool held) {
    g_mutex_lock(&lock);
    if (held_notices) {
        fputs(held_notices->str, stderr);
        g_string_free(held_notices, true);
    }
    held_notices = held ? g_string_new(NULL) : NULL;
    g_mutex_unlock(&lock);
}
