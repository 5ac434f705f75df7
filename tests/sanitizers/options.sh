# shellcheck shell=bash
# The environment of every sanitized program, for run.sh and tests/fuzz/run.sh.

# GLib's own allocator would hide faults, and a critical warning is a wrong call into it.
export G_SLICE=always-malloc G_DEBUG=fatal-criticals
export ASAN_OPTIONS=quarantine_size_mb=32:detect_stack_use_after_return=0
# Else the allocator reads the clock under its lock, and libfaketime's clock allocates.
ASAN_OPTIONS+=:allocator_release_to_os_interval_ms=-1
export UBSAN_OPTIONS=print_stacktrace=1
export TSAN_OPTIONS=ignore_noninstrumented_modules=1
