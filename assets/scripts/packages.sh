# Sourced by the set-up scripts.

# install_packages APT_PACKAGES DNF_PACKAGES
install_packages() {
    local sudo=
    [[ $EUID == 0 ]] || sudo=sudo
    echo "Installing $1" >&2
    if command -v apt-get >/dev/null; then
        $sudo apt-get update -q && $sudo apt-get install -qy $1
    elif command -v dnf >/dev/null; then
        $sudo dnf install -qy $2
    else
        echo "Install $1 or their like (on macOS: xcode-select --install), then run this again." >&2
        return 1
    fi >&2
}

# need PROGRAM APT_PACKAGES DNF_PACKAGES
need() {
    command -v "$1" >/dev/null || install_packages "$2" "$3"
}
