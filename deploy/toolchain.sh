#!/usr/bin/env bash
# Gives a bare Debian 12 the GCC, CMake and Node.js that weldloop needs, from conda-forge. Run it as root, with
# micromamba on the PATH. The container images and ./run check readme are built with it.
set -euo pipefail
folder=/opt/weldloop-toolchain
processor=$(uname -m)
platform=linux-${processor/x86_64/64}

# Apart, so that the compiler finds none of the others' libraries.
micromamba create -y -q -p "$folder/gcc" -c conda-forge "gcc_impl_$platform=16" "gxx_impl_$platform=16"
micromamba create -y -q -p "$folder/tools" -c conda-forge cmake=4.4 nodejs=26

# With Debian's headers and libraries, so that what it builds runs on Debian.
for name in cc gcc c++ g++; do
    printf '#!/bin/sh\nexec %s --sysroot=/ "$@"\n' "$folder/gcc/bin/$processor-conda-linux-gnu-$name" |
        install /dev/stdin "/usr/local/bin/$name"
done
ln -sf "$folder"/tools/bin/{cmake,ctest,cpack,node,npm,npx} /usr/local/bin
