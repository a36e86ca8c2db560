# shellcheck shell=bash
# The live view, in a real terminal.

test_top() {
    named_program Split
    start "$BINARY" 120
    start_terminal
    terminal send-keys "stty -g >before; ghc-spy top -F 499 -p $PID; echo status \$?; stty -g >after" Enter
    screen_shows '^ 9[0-9.]+% +(9[0-9.]+|100.0)% .* Main.leaf'
    screen_shows 'Haskell [0-9]+% .* GC [0-9]+%'
    screen_shows '^allocating .*/s'
    terminal send-keys Enter
    screen_shows 'callers of Main.leaf'
    screen_shows ' [678][0-9.]+% .* Main.heavyCaller'
    terminal send-keys Left m
    screen_shows ' Main *$'
    terminal send-keys t
    screen_shows ' thread [0-9]+'
    terminal send-keys f s
    screen_shows 'total\*'
    terminal send-keys / l i g h t Enter
    screen_shows '^/light'
    contains screen lightCaller
    lacks screen heavyCaller
    terminal send-keys Escape
    screen_shows heavyCaller
    terminal send-keys Space
    screen_shows '^PAUSED'
    terminal send-keys Space
    eventually screen_lacks PAUSED
    terminal resize-window -x 20 -y 4
    terminal resize-window -x 70 -y 12
    eventually bash -c "tmux -S '$PWD/tmux' capture-pane -p | sed -n 12p | grep -q '^f/m/p/o/t'"
    kill "$PID"
    screen_shows '^EXITED'
    contains screen Main.leaf
    terminal send-keys q
    screen_shows '^status 0'
    eventually cmp -s before after
    equal 'alternate screen and cursor' "$(terminal display -p '#{alternate_on} #{cursor_flag}')" '0 1'
    refuses 2 'needs a terminal' top -- true
}

test_top_with_several_events() {
    named_program Split
    start "$BINARY" 120 +RTS -A512m
    start_terminal
    terminal send-keys "ghc-spy top -e cpu,page-faults,wall -p $PID" Enter
    screen_shows 'event: \[cpu\] page-faults wall'
    screen_shows '^allocating .*/s'
    # It has not collected yet, so nothing is known of its heap.
    lacks screen 'heap|live'
    terminal send-keys e
    screen_shows 'self count'
    terminal send-keys e
    screen_shows 'event: cpu page-faults \[wall\]'
    screen_shows '[0-9] m?s +Main.leaf'
    terminal send-keys q
}
