#!/usr/bin/env bash
# Installs the built packages in a clean Debian that has no checkout, and follows docs/tutorial.md there.
# shellcheck source=tests/deploy/common.sh
source "$(dirname "$0")/common.sh"

mapfile -t packages < <("$root/run" package)
make_debian
cp "${packages[@]}" "$root/tests/deploy/tutorial.sh" "$work/debian/tmp/"
install='sudo DEBIAN_FRONTEND=noninteractive apt-get install -y -qq'

say "The edge and the library need nothing of the cloud's"
as_welder "$install --no-install-recommends /tmp/weldloop-edge_*.deb /tmp/libweldloop*.deb >/dev/null
    weldloop-edge --version
    test -z \"\$(dpkg-query -W 'libtorch*' 'libpq*' 2>/dev/null)\""

say "The demo runs from the packages"
as_welder "$install --no-install-recommends /tmp/weldloop_*.deb postgresql-15 mbpoll socat >/dev/null; weldloop demo"

say "A cell talks to its controller"
as_welder "bash /tmp/tutorial.sh"

say "Removing them keeps the data"
as_welder "sudo apt-get remove -y -qq weldloop weldloop-edge >/dev/null; sudo test -d /var/lib/weldloop/keys"
