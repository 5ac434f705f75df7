#!/usr/bin/env bash
# In a clean Debian with the toolchain, a user with sudo clones the committed tree, and types the README's two commands.
# Then the user installs from the clone, removes it, and runs the demo. Arguments go to ./run test.
# shellcheck source=tests/deploy/common.sh
source "$(dirname "$0")/common.sh"

make_debian
git clone --quiet --bare --no-local "$root" "$work/debian/srv/weldloop.git"
chroot "$work/debian" chown -R welder /srv/weldloop.git
as_welder "git clone --quiet file:///srv/weldloop.git"

install "$(command -v micromamba)" "$work/debian/usr/local/bin"
as_welder "sudo weldloop/deploy/toolchain.sh"

say "The edge builds alone, with no C++ compiler"
as_welder "cd weldloop; CXX=false ./run package edge 2>~/edge.log || { tail -n 30 ~/edge.log; exit 1; }"

say "./run demo"
as_welder "cd weldloop; ./run demo 2>~/demo.log || { tail -n 30 ~/demo.log; exit 1; }"

say "./run test"
as_welder "cd weldloop; ./run test ${*@Q} 2>~/test.log || { tail -n 30 ~/test.log; exit 1; }" || failed=1

say "Installed, with the clone gone"
as_welder "cmake --build weldloop/build --target installed >/dev/null; sudo cmake --install weldloop/build >/dev/null
    sudo rm -rf weldloop /srv/weldloop.git; weldloop demo"
exit "${failed:-0}"
