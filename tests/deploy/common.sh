# What the checks share. Each works in a folder under build/, which it removes at its end.
# shellcheck shell=bash
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
mkdir -p "$root/build"
work=$(mktemp -d "$root/build/check-XXXXXX")
started=()

clean_up() {
    ((${#started[@]} == 0)) || kill -KILL "${started[@]}"
    wait 2>/dev/null
    rm -rf --one-file-system "$work"
}
trap clean_up EXIT

say() {
    echo "== $*"
}

# A bare Debian 12 with git and sudo, and an ordinary user called welder.
make_debian() {
    ((EUID == 0)) || { echo "This check makes a Debian root, so run it with sudo." >&2 && exit 1; }
    say "Making a clean Debian 12"
    debootstrap --variant=minbase --include=git,sudo,ca-certificates bookworm "$work/debian" >"$work/debootstrap.log"
    cp /etc/hosts /etc/resolv.conf "$work/debian/etc/"
    # Behind a site's own mirror, it must trust the authorities that this machine has been given.
    cp -rT /usr/local/share/ca-certificates "$work/debian/usr/local/share/ca-certificates"
    chroot "$work/debian" update-ca-certificates >/dev/null
    echo "export NODE_EXTRA_CA_CERTS=/etc/ssl/certs/ca-certificates.crt" >"$work/debian/etc/profile.d/node.sh"
    printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$work/debian/usr/sbin/policy-rc.d" # starts no services
    chroot "$work/debian" useradd --create-home --shell /bin/bash welder
    echo 'welder ALL=(ALL) NOPASSWD: ALL' >"$work/debian/etc/sudoers.d/welder"
}

# Runs a script there as that user. Its mounts and its processes end with it.
as_welder() {
    # shellcheck disable=SC2016 # the inner shell expands these
    unshare --mount --pid --fork --kill-child --mount-proc="$work/debian/proc" sh -c \
        'mount -t tmpfs shm "$0/dev/shm" && chroot "$0" su --login welder --command "set -e; $1"' "$work/debian" "$1"
}
