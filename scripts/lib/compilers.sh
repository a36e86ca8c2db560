# shellcheck shell=bash
# The compilers that the tests run with, and that the rules for naming a runtime are made from.
# Sourced after setup.sh. Their names are those that use_compiler takes, in tests/end_to_end/lib/programs.sh.

# "host" is this machine's GHC, and the others live in roots of the Debian release of that name.
USUAL_COMPILERS=(host trixie)
# shellcheck disable=SC2034 # for the scripts that source this one
DEBIAN_COMPILERS=("${USUAL_COMPILERS[@]}" sid)

CONDA_PACKAGES=(ghc=8.10.7 ghc-bootstrap={9.2.8,'9.8.4=pl*',9.12.1})
CONDA_COMPILERS=("${CONDA_PACKAGES[@]#*=}")
CONDA_COMPILERS=("${CONDA_COMPILERS[@]%=*}")

# debian_compiler NAME [PACKAGES...]: installs it, and those packages beside it.
debian_compiler() {
    local packages=(ghc ghc-prof g++ libc6-dev "${@:2}")
    if [[ $1 == host ]]; then install_packages "${packages[@]}"; else debian_root "$1" "$1" "${packages[@]}" >/dev/null; fi
}

conda_compilers() {
    local package
    for package in "${CONDA_PACKAGES[@]}"; do conda_compiler "$package"; done
}
