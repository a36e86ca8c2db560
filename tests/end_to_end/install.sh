# shellcheck shell=bash
# Installed, and away from the checkout.

# A copy of the project's files alone, as a clone would have them.
fresh_copy() {
    mkdir -p "$1"
    tar -C "$PROJECT" --exclude=./build --exclude=./.git -c . | tar -C "$1" -x
}

full_make_install() {
    named_program Split
    fresh_copy "$PWD/clone"
    make -s -C clone -j"$(nproc)" install CFLAGS=-O0 PREFIX=/opt/spy DESTDIR="$PWD/stage"
    rm -r clone
    PATH=$PWD/stage/opt/spy/bin:/usr/bin:/bin
    record -o profile.html -- "$BINARY" 0.3
    leaf_has_its_callers named profile.eventlog
    contains <(ghc-spy --version) '^ghc-spy [0-9]+\.[0-9]+\.[0-9]+$'
    cd stage/opt/spy || return
    contains lib/systemd/system/ghc-spy.service '^ExecStart=/opt/spy/bin/ghc-spy agent'
    man --warnings -l share/man/man1/ghc-spy.1 >page 2>warnings
    is_empty warnings
    contains page '--max-stack SIZE'
    # shellcheck source=/dev/null
    . share/bash-completion/completions/ghc-spy
    COMP_WORDS=(ghc-spy record --sampler p) COMP_CWORD=3
    _ghc_spy
    equal 'completed by bash' "${COMPREPLY[*]}" ptrace
    start_terminal
    terminal send-keys "zsh -f" Enter "fpath+=$PWD/share/zsh/site-functions; autoload compinit; compinit -u -D; echo loaded \$?" Enter
    screen_shows '^loaded 0'
    terminal send-keys 'ghc-spy rep' Tab '--call' Tab
    screen_shows 'ghc-spy report --callers'
}

full_package_in_a_fresh_root() {
    needs_root
    "$PROJECT/scripts/package"
    named_program Split
    cp -a "$(debian_root bookworm bookworm)" root
    cp "$PROJECT"/build/ghc-spy_*_"$(dpkg --print-architecture)".deb "$BINARY" root/tmp
    quietly in_root root sh -c 'apt-get install -y --no-install-recommends /tmp/*.deb libffi8 systemd'
    in_root root sh -c "mount -t sysfs none /sys && cd /tmp && ghc-spy record -F 999 --sampler bpf -- ./split 0.5"
    leaf_has_its_callers named root/tmp/ghc-spy.eventlog
    in_root root systemd-analyze verify --man=no ghc-spy.service >warnings 2>&1
    is_empty warnings
}

full_static_executable_in_an_empty_root() {
    needs_bpf && needs_root
    install_packages "${STATIC_PACKAGES[@]}"
    quietly make -s -C "$PROJECT" -j"$(nproc)" static
    program Split -g -optl-static -optl-pthread
    mkdir -p root/{proc,sys}
    cp "$PROJECT/build/ghc-spy-static" "$BINARY" root
    unshare --mount sh -c 'mount -t proc none root/proc && mount -t sysfs none root/sys &&
        chroot root /ghc-spy-static record -F 999 --sampler bpf -o profile.svg -- /split 0.5 && chroot root /ghc-spy-static report profile.eventlog' >out
    contains out 'Main.leaf .*Split.hs'
    exits 2 root/ghc-spy-static agent --otlp http://127.0.0.1:1 -- true
    contains err 'this static build cannot use --otlp'
}

full_builds_on_debian_13() {
    needs_bpf && needs_root
    use_compiler trixie
    debian_root trixie trixie "${BUILD_PACKAGES[@]}" >/dev/null
    named_program Split
    rm -rf "$ROOT/var/tmp/clone"
    fresh_copy "$ROOT/var/tmp/clone"
    in_root "$ROOT" sh -c "mount -t sysfs none /sys && cd /var/tmp/clone && make -s -j$(nproc) WERROR=1 &&
        build/ghc-spy record -F 999 --sampler bpf -- ${BINARY#"$ROOT"} 0.5 && build/ghc-spy annotate leaf" >out
    contains out '%.* (idiv|imul|mul)q'
    leaf_has_its_callers named "$ROOT/var/tmp/clone/ghc-spy.eventlog"
}
