# shellcheck shell=bash
# Installs what building and testing need, and says so. Sourced from the project's root.

BUILD_PACKAGES=(make gcc clang bpftool pkg-config protobuf-c-compiler libbpf-dev libelf-dev libdw-dev
    libdebuginfod-dev libglib2.0-dev libzstd-dev zlib1g-dev libxxhash-dev libcapstone-dev
    libjansson-dev libiberty-dev libncurses-dev libprotobuf-c-dev libcurl4-openssl-dev)

# shellcheck disable=SC2034 # for the scripts that build the static executable
STATIC_PACKAGES=(libbz2-dev liblzma-dev libpcre2-dev)

if ((EUID == 0)); then
    CACHE=${GHC_SPY_TEST_CACHE:-/var/cache/ghc-spy-test}
else
    CACHE=${GHC_SPY_TEST_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/ghc-spy-test}
fi

say() { printf '== %s\n' "$*" >&2; }

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Runs a command, and shows its output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || {
        printf '%s\n' "$output" | tail -n 40 >&2
        return 1
    }
}

install_packages() {
    local package missing=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    say "installing Debian packages: ${missing[*]}"
    quietly as_root apt-get update || true
    quietly as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "${missing[@]}"
}

# in_root DIRECTORY COMMAND...: with /proc, which GHC needs, mounted for that command alone.
in_root() {
    local become=()
    ((EUID == 0)) || become=(sudo)
    # shellcheck disable=SC2016 # expanded by the inner shell
    "${become[@]}" unshare --mount sh -c 'mount -t proc proc "$1/proc" && exec chroot "$@"' sh "$@"
}

# debian_root NAME SUITE PACKAGES...: prints the path of a cached root that has those packages.
debian_root() {
    local root=$CACHE/roots/$1 suite=$2
    shift 2
    if [[ ! -x $root/usr/bin/apt-get || -d $root/debootstrap ]]; then
        install_packages debootstrap
        say "making a Debian $suite root in $root"
        mkdir -p "$CACHE/roots"
        quietly as_root debootstrap --variant=minbase "$suite" "$root" || return
    fi
    if (($#)) && ! dpkg --admindir="$root/var/lib/dpkg" --status "$@" >/dev/null 2>&1; then
        say "installing in $root: $*"
        quietly in_root "$root" env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "$@" || return
    fi
    printf '%s\n' "$root"
}

# conda_compiler SPEC: makes one of conda-forge's GHCs usable, with this machine's C tools.
conda_compiler() {
    local version=${1#*=} programs
    local prefix=$CACHE/conda/ghc-${version%=*}
    [[ ! -x $prefix/ghc ]] || return 0
    say "installing $1 in $prefix"
    quietly micromamba create -y -p "$prefix" -c conda-forge "$1" || return
    programs=$(dirname "$(find "$prefix" -maxdepth 3 -path '*/bin/ghc-pkg')")
    "$programs/ghc-pkg" recache
    sed -i -E 's/x86_64-(conda|unknown)-linux-gnu-//; s/ (--sysroot=|-I|-L|-Wl,-L)[^ "]*sysroot[^ "]*//g' \
        "$("$programs/ghc" --print-libdir)/settings"
    ln -s "$programs/ghc" "$prefix/ghc"
}

build() {
    install_packages "${BUILD_PACKAGES[@]}"
    say "building $*"
    make -s -j"$(nproc)" "$@"
}
