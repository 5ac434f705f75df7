#!/usr/bin/env bash
# Cross-builds for arm64: the edge alone with no C++ compiler, then the conformance tests, which run under qemu
# and compare the NEON kernels with arm64's own libtorch. Arguments go to ctest.
# shellcheck source=tests/deploy/common.sh
source "$(dirname "$0")/common.sh"

"$root/run" build
sysroot=$root/build/arm64/root
libraries=$sysroot/usr/lib/aarch64-linux-gnu
if [[ ! -e $libraries/libblas.so.3 ]]; then
    say "Unpacking arm64's libraries"
    rm -rf "$sysroot" && mkdir -p "$sysroot"
    mmdebstrap --quiet --variant=extract --architectures=arm64 --skip=check/qemu \
        --include="$(grep '^lib' "$root/deploy/packages.txt" | paste -sd,),libstdc++-12-dev" bookworm "$sysroot"
    # Unpacked packages link to absolute paths, and leave the choice of a BLAS to their scripts.
    find "$sysroot" -type l -lname '/*' -printf '%l\0%p\0' |
        while read -rd '' target && read -rd '' link; do ln -sfn "$sysroot$target" "$link"; done
    ln -sf "$libraries"/openblas-openmp/lib*.so.[03] "$libraries/"
fi

configure() {
    cmake -S "$root" -G Ninja --log-level=WARNING --toolchain "$root/deploy/arm64.cmake" -DCMAKE_SYSROOT="$sysroot" "$@"
}

build() {
    cmake --build "$root/build/arm64/build" --target "$@" | sed '/^\[[0-9]*\/[0-9]*\]/d'
}

say "The edge alone"
configure -B "$root/build/arm64/build" -DWELDLOOP_CLOUD=OFF
build programs
"$root/build/bin/weldloop" simulate melt-pool -o "$work/welds" >/dev/null
"$root/build/bin/weldloop" train melt-pool "$work/welds" -o "$work/model" --set training.steps=20 >/dev/null
weld=$work/weld.csv
head -n 60 "$work/welds/nominal-1-001.csv" >"$weld"
qemu-aarch64 -L "$sysroot" "$root/build/arm64/build/bin/weldloop-edge" predictor --model "$work/model" "$weld" |
    cut -d, -f4 >"$work/states"
"$root/build/bin/weldloop-edge" predictor --model "$work/model" "$weld" | cut -d, -f4 | cmp - "$work/states"

say "The conformance tests"
configure -B "$root/build/arm64/build" -DWELDLOOP_CLOUD=ON
mapfile -t tests < <(basename --suffix=.c "$root"/tests/conformance/test_*.c)
program=$root/build/arm64/build/bin/weldloop
rm -f "$program"
build weldloop "${tests[@]}"
# Some tests start this program, which needs the emulator too.
mv "$program" "$program.arm64"
# shellcheck disable=SC2016 # the script expands these
printf '#!/bin/sh\nexec qemu-aarch64 -L "%s" "$0.arm64" "$@"\n' "$sysroot" | install /dev/stdin "$program"
ctest --test-dir "$root/build/arm64/build" --output-on-failure "$@" \
    --tests-regex "^($(IFS='|' && echo "${tests[*]#test_}"))\$"
