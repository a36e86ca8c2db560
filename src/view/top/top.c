#include "view/top/top.h"

#include "base/log.h"
#include "view/top/top_screen.h"

#include <glib-unix.h>
#include <locale.h>
#include <ncurses.h>
#include <unistd.h>

#define TICK_MS 100
#define TICKS_PER_DRAWING 10
#define ESCAPE 27
#define DELETE 127
#define ESCAPE_DELAY_MS 25

struct Top {
    Collector *collector;
    LiveProfile *profile;
    TopScreen screen;
    SCREEN *terminal;
    void (*quit)(void *context);
    void *context;
    guint timer;
    guint key_watch;
    unsigned ticks;
    bool is_open;
    bool has_ended;
};

bool top_check_terminal(GError **error) {
    return (isatty(STDIN_FILENO) && isatty(STDOUT_FILENO)) ||
           fail_as(error, ERROR_USAGE,
                   "top needs a terminal; in a script, use 'ghc-spy record' and 'ghc-spy report'");
}

static void close_view(Top *top) {
    top->is_open = false;
    top->quit(top->context);
}

static void toggle_pause(Top *top) {
    if (top->has_ended)
        return;
    bool pauses = !top->screen.state;
    top->screen.state = pauses ? "PAUSED" : NULL;
    collector_set_enabled(top->collector, !pauses);
    live_profile_freeze(top->profile, pauses);
}

static void type_into_search(TopScreen *screen, int key) {
    GString *search = screen->search;
    screen->is_typing = key != '\n' && key != ESCAPE;
    screen->cursor = 0;
    if (key == ESCAPE)
        g_string_truncate(search, 0);
    else if ((key == KEY_BACKSPACE || key == DELETE || key == '\b') && search->len > 0)
        g_string_truncate(
            search,
            (size_t)MAX(g_utf8_find_prev_char(search->str, search->str + search->len) - search->str,
                        0));
    else if (key >= ' ' && key <= UCHAR_MAX && key != DELETE)
        g_string_append_c(search, (char)key);
}

static void choose_view(TopScreen *screen, int key) {
    screen->shows_threads = key == 't';
    screen->key = key == 'm'   ? BY_MODULE
                  : key == 'p' ? BY_PACKAGE
                  : key == 'o' ? BY_OWNER
                               : BY_FUNCTION;
    screen->cursor = 0;
    g_ptr_array_set_size(screen->trail, 0);
}

static void next_event(TopScreen *screen) {
    screen->event = (screen->event + 1) % screen->info->event_count;
    screen->cursor = 0;
}

static void go_back(TopScreen *screen) {
    if (screen->search->len > 0)
        g_string_truncate(screen->search, 0);
    else if (screen->trail->len > 0)
        g_ptr_array_set_size(screen->trail, (gint)screen->trail->len - 1);
}

static void show_callers(TopScreen *screen) {
    if (!screen->selected || screen->shows_threads)
        return;
    g_ptr_array_add(screen->trail, (void *)text_ref(screen->selected));
    g_string_truncate(screen->search, 0);
    screen->cursor = 0;
}

static long movement_of(int key) {
    long page = MAX(LINES - 6, 1);
    if (key == KEY_DOWN || key == 'j' || key == KEY_NPAGE)
        return key == KEY_NPAGE ? page : 1;
    if (key == KEY_UP || key == 'k' || key == KEY_PPAGE)
        return key == KEY_PPAGE ? -page : -1;
    return key == KEY_HOME ? INT32_MIN : key == KEY_END ? INT32_MAX : 0;
}

static void press(Top *top, int key) {
    TopScreen *screen = &top->screen;
    if (screen->is_typing)
        type_into_search(screen, key);
    else if (key == 'q')
        close_view(top);
    else if (key == 'f' || key == 'm' || key == 'p' || key == 'o' || key == 't')
        choose_view(screen, key);
    else if (key == 'e' || key == '\t')
        next_event(screen);
    else if (key == 's')
        screen->sorts_by_total = !screen->sorts_by_total;
    else if (key == 'w')
        screen->since_start = !screen->since_start;
    else if (key == '/')
        screen->is_typing = true;
    else if (key == ' ')
        toggle_pause(top);
    else if (key == 'r' && !top->has_ended)
        live_profile_reset(top->profile);
    else if (key == '\n' || key == KEY_RIGHT)
        show_callers(screen);
    else if (key == ESCAPE || key == KEY_LEFT)
        go_back(screen);
    else
        screen->cursor += movement_of(key);
}

static void draw(Top *top) {
    top->screen.lost = collector_counts(top->collector, top->screen.event).lost;
    top_screen_draw(&top->screen, top->profile);
}

// ncurses reports a new size as a key.
static void read_keys(Top *top) {
    for (int key; top->is_open && (key = getch()) != ERR;) {
        press(top, key);
        draw(top);
    }
}

static gboolean on_input(int fd, GIOCondition condition, void *context) {
    Top *top = context;
    if (!(condition & (G_IO_HUP | G_IO_ERR))) {
        read_keys(top);
        return G_SOURCE_CONTINUE;
    }
    close_view(top);
    top->key_watch = 0;
    return G_SOURCE_REMOVE;
}

static gboolean on_tick(void *context) {
    Top *top = context;
    read_keys(top);
    if (++top->ticks % TICKS_PER_DRAWING == 0 || top->ticks < TICKS_PER_DRAWING)
        draw(top);
    return G_SOURCE_CONTINUE;
}

Top *top_create(Collector *collector, void (*quit)(void *context), void *context, GError **error) {
    setlocale(LC_CTYPE, "");
    SCREEN *terminal = newterm(NULL, stdout, stdin);
    if (!terminal) {
        fail(error, "the terminal type '%s' is not known here; set TERM=xterm",
             or_empty(g_getenv("TERM")));
        return NULL;
    }
    cbreak();
    noecho();
    keypad(stdscr, true);
    nodelay(stdscr, true);
    curs_set(0);
    set_escdelay(ESCAPE_DELAY_MS);
    log_hold(true);
    Top *top = g_new(Top, 1);
    *top = (Top){collector,
                 live_profile_create(collector_info(collector)),
                 {collector_info(collector), .search = g_string_new(NULL),
                  .trail = g_ptr_array_new_with_free_func(text_destroy)},
                 terminal,
                 quit,
                 context,
                 g_timeout_add(TICK_MS, on_tick, top),
                 g_unix_fd_add(STDIN_FILENO, G_IO_IN, on_input, top),
                 .is_open = true};
    return top;
}

void top_destroy(Top *top) {
    g_clear_handle_id(&top->timer, g_source_remove);
    g_clear_handle_id(&top->key_watch, g_source_remove);
    endwin();
    delscreen(top->terminal);
    log_hold(false);
    g_string_free(top->screen.search, true);
    g_ptr_array_unref(top->screen.trail);
    text_unref(top->screen.selected);
    live_profile_destroy(top->profile);
    g_free(top);
}

Sink top_sink(Top *top) {
    return live_profile_sink(top->profile);
}

void top_show_end(Top *top, const char *reason) {
    top->has_ended = true;
    top->screen.state = reason;
    live_profile_freeze(top->profile, true);
    draw(top);
}

bool top_is_open(const Top *top) {
    return top->is_open;
}
