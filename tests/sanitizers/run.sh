#!/usr/bin/env bash
# run.sh BUILD address|thread [CTEST OPTION...]: runs tests on the programs in BUILD/address or BUILD/thread.
# Every process writes its reports to one folder, so that none is lost with a child's log or exit status.
set -euo pipefail
here=$(dirname "${BASH_SOURCE[0]}")
# shellcheck source=tests/sanitizers/options.sh
source "$here/options.sh"
build=$1 kind=$2
reports=$build/$kind/reports
export TEST_PROGRAMS=$build/$kind/bin

# docs/robustness.md says why.
not_under_address='demo|options|pixels|real_welds|rounds|segmenter'
under_thread='api|delivery|frame_input|modbus|mqtt|rollouts|updates'

# Runs the command. Fails if it does, or if any process under it has reported a fault.
watch() {
    local status=0 log=:log_exe_name=1:log_path=$reports/report
    rm -rf "$reports" && mkdir "$reports"
    ASAN_OPTIONS+=$log UBSAN_OPTIONS+=$log TSAN_OPTIONS+=$log "$@" || status=$?
    if [[ $(ls -A "$reports") ]]; then
        tail -v -n +1 "$reports"/*
        status=1
    fi
    return "$status"
}

# Silence means something only if a fault would have been heard.
check_hearing() {
    local fault heard
    watch "$build/$kind/tests/planted" none
    for fault in "$@"; do
        if heard=$(watch "$build/$kind/tests/planted" "${fault%%:*}") || [[ $heard != *"${fault#*:}"* ]]; then
            echo "A planted fault went unnoticed: $fault" >&2
            exit 1
        fi
    done
}

ctest=(ctest --output-on-failure --parallel "$(nproc)")
if [[ $kind == address ]]; then
    check_hearing overflow:heap-buffer-overflow 'undefined:signed integer overflow' 'leak:Direct leak'
    watch "${ctest[@]}" --test-dir "$build/address" -E "^($not_under_address)$" "${@:3}"
else
    # The plain tests, command line and trainer drive the sanitized agent and server.
    check_hearing 'race:data race'
    ln -sf "$build"/bin/weldloop{,-trainer} "$build/thread/bin"
    watch "${ctest[@]}" --test-dir "$build" -R "^($under_thread)$" "${@:3}"
fi
echo "No sanitizer has reported a fault ($kind)."
