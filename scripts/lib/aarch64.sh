# shellcheck shell=bash
# Debian's arm64 packages on a machine with another CPU. Sourced after setup.sh.
# They are unpacked into directories of their own, so this machine's packages are left alone.

ARM_CACHE=$CACHE/aarch64
ARM_SYSROOT=$ARM_CACHE/host # of this machine's release
ARM_QEMU=$CACHE/roots/trixie/usr/bin/qemu-aarch64

# apt_for_arm64 SOURCES_ROOT STATE ARGUMENTS...: apt-get, with the package sources of that root.
apt_for_arm64() {
    mkdir -p "$2/lists/partial" "$2/archives/partial"
    touch "$2/status"
    apt-get -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::State="$2" -o Dir::State::status="$2/status" \
        -o Dir::Cache="$2" -o Dir::Etc::SourceList="$1/etc/apt/sources.list" \
        -o Dir::Etc::SourceParts="$1/etc/apt/sources.list.d" -o Debug::NoLocking=1 -o APT::Sandbox::User="$(id -un)" "${@:3}"
}

# unpack_arm64 DIRECTORY SOURCES_ROOT PACKAGES...: with all that they depend on. None of their scripts is run.
unpack_arm64() {
    local root=$1 sources=$2 state=$1/var/lib/unpacked package missing=()
    for package in "${@:3}"; do [[ -e $state/wanted/$package ]] || missing+=("$package"); done
    ((${#missing[@]})) || return 0
    say "unpacking arm64 packages in $root: ${missing[*]}"
    mkdir -p "$root"/{usr/{bin,sbin,lib},proc,sys,dev,run,tmp,var/tmp} "$state"/{wanted,done}
    for package in bin sbin lib; do ln -sfn "usr/$package" "$root/$package"; done
    apt_for_arm64 "$sources" "$state" update >/dev/null 2>&1 || true
    quietly apt_for_arm64 "$sources" "$state" install -y --download-only --no-install-recommends "${missing[@]}" || return
    for package in "$state"/archives/*.deb; do
        [[ -e $state/done/${package##*/} ]] ||
            dpkg-deb --fsys-tarfile "$package" | tar -xv --keep-directory-symlink -C "$root" >"$state/files"
        [[ -e $state/done/${package##*/} ]] || mv "$state/files" "$state/done/${package##*/}"
        rm "$package"
    done
    # A cross compiler would follow an absolute link out of the directory.
    find "$root/usr/lib" -lname '/*' -name '*.so' -printf '%l %p\n' | while read -r target link; do
        ln -sfr "$root$target" "$link"
    done
    (cd "$state/wanted" && touch "${missing[@]}")
}

# emulated ROOT COMMAND...: runs an arm64 program of that root, and any that it starts, under QEMU.
# Linux 6.7 and later let a user namespace have interpreters of its own, so nothing outside it changes.
emulated() {
    [[ -x $ARM_QEMU ]] || debian_root trixie trixie qemu-user >/dev/null
    mkdir -p "$1$ARM_CACHE"
    # shellcheck disable=SC2016 # expanded by the inner shell
    unshare --map-root-user --mount sh -c 'mount -t binfmt_misc none /proc/sys/fs/binfmt_misc &&
        printf %s ":arm64:M:18:\xb7\x00::$0:F" >/proc/sys/fs/binfmt_misc/register &&
        for directory in /proc /dev "$1"; do mount --rbind "$directory" "$2$directory"; done &&
        shift && exec chroot "$@"' "$ARM_QEMU" "$ARM_CACHE" "$@"
}

# Installs the cross compiler, and the libraries of this machine's release for it.
install_cross_tools() {
    local package libraries=()
    for package in "${BUILD_PACKAGES[@]}" "${STATIC_PACKAGES[@]}" libcunit1-dev libc6-dev; do
        [[ $package != *-dev ]] || libraries+=("$package")
    done
    install_packages "${BUILD_PACKAGES[@]}" gcc-aarch64-linux-gnu libc6-dev-arm64-cross
    unpack_arm64 "$ARM_SYSROOT" '' "${libraries[@]}"
}

# cross_build MAKE_ARGUMENTS...: into build/aarch64.
cross_build() {
    install_cross_tools
    say "building for aarch64: $*"
    PKG_CONFIG_SYSROOT_DIR=$ARM_SYSROOT \
        PKG_CONFIG_LIBDIR=$ARM_SYSROOT/usr/lib/aarch64-linux-gnu/pkgconfig:$ARM_SYSROOT/usr/share/pkgconfig \
        make -s -j"$(nproc)" BUILD=build/aarch64 SYSROOT="$ARM_SYSROOT" CC="aarch64-linux-gnu-gcc --sysroot=$ARM_SYSROOT" \
        AR=aarch64-linux-gnu-ar STRIP=aarch64-linux-gnu-strip "$@"
}

# arm64_dependencies EXECUTABLE: the packages of its libraries, as a control file lists them. Each must be
# as new as the upstream version that it was linked against.
arm64_dependencies() {
    local library
    aarch64-linux-gnu-objdump -p "$1" | awk '$1 == "NEEDED" { print $2 }' | while read -r library; do
        grep -rlxF --regexp=./{,usr/}"lib/aarch64-linux-gnu/$library" "$ARM_SYSROOT/var/lib/unpacked/done"
    done | sed -E 's|.*/||; s/%3a/:/; s/^([^_]+)_([^_]+)-[^_-]+_arm64.deb$/\1 (>= \2)/' | sort -u | paste -sd, | sed 's/,/, /g'
}

# install_arm_compiler host|trixie|sid [PACKAGES...]: that release's GHC for aarch64, and those packages beside it.
install_arm_compiler() {
    local root=$ARM_SYSROOT sources=
    [[ $1 == host ]] || root=$ARM_CACHE/roots/$1 sources=$(debian_root "$1" "$1")
    unpack_arm64 "$root" "$sources" bash coreutils dash g++ ghc libc-bin libc6-dev "${@:2}"
    # What the package's own script would have done.
    [[ -e $root/var/lib/ghc/package.conf.d/package.cache ]] || emulated "$root" ghc-pkg recache
}

# Has the helpers of tests/end_to_end/lib/programs.sh build for aarch64, in this shell.
# shellcheck disable=SC2034,SC2317 # they use what this defines
use_arm_compilers() {
    CACHE=$ARM_CACHE STRIP=aarch64-linux-gnu-strip
    compiler() { emulated "${ROOT:-$ARM_SYSROOT}" ghc "$@"; }
}

# What the tests need in an aarch64 virtual machine: a root like this machine's, and one of Debian 13.
install_arm_guest() {
    install_arm_compiler host busybox-static diffutils findutils gawk gdb grep jq procps sed shellcheck util-linux zstd
    install_arm_compiler trixie pandoc shellcheck
    ln -sf gawk "$ARM_SYSROOT/usr/bin/awk"
}
