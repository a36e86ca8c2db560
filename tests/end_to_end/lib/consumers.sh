# shellcheck shell=bash
# The programs that read what ghc-spy writes.

PPROF_SCHEMA=/usr/share/gocode/src/github.com/google/pprof/proto

browser() { /usr/bin/python3 "$PROJECT/tests/end_to_end/lib/browser.py" "$@"; }
pprof() { /usr/bin/go tool pprof -symbolize=none "$@"; }
decode_pprof() { protoc -I "$PPROF_SCHEMA" --decode perftools.profiles.Profile profile.proto; }

speedscope() {
    [[ -d $CACHE/npm/node_modules/speedscope ]] || quietly npm install --prefix "$CACHE/npm" speedscope@1.25.0
    browser speedscope "$CACHE/npm/node_modules/speedscope/dist/release/index.html" "$1"
}

# conda_package NAME: sets PREFIX.
conda_package() {
    PREFIX=$CACHE/conda/$1
    [[ ! -d $PREFIX/bin ]] || return 0
    command -v micromamba >/dev/null || skip "needs micromamba"
    quietly micromamba create -y -p "$PREFIX" -c conda-forge "$1"
}

# start_server [ARGUMENTS]: of server.py, which keeps what it gets in "requests". Sets URL.
start_server() {
    mkdir -p requests
    rm -f requests/port
    start /usr/bin/python3 "$PROJECT/tests/end_to_end/lib/server.py" requests "$@"
    eventually test -s requests/port
    URL=http://127.0.0.1:$(<requests/port)
    export no_proxy=127.0.0.1
}

# A terminal of its own for each test.
terminal() { tmux -u -S "$PWD/tmux" -f /dev/null "$@"; }

start_terminal() {
    terminal new-session -d -x 110 -y 30 'PS1="prompt> " bash --norc'
    STARTED+=("$(terminal display -p '#{pid}')")
}

screen_has() { terminal capture-pane -p >screen && grep -qE -- "$1" screen; }
screen_lacks() { ! screen_has "$1"; }
screen_shows() { (eventually screen_has "$1") || die "$(<screen)"; }
