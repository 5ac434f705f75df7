# shellcheck shell=bash
# The environment of every sanitized program, for run.sh and tests/fuzz/run.sh.

# GLib's own allocator would hide faults, and a critical warning is a wrong call into it.
export G_SLICE=always-malloc G_DEBUG=fatal-criticals
# Else the allocator reads the clock under its lock, and libfaketime's clock allocates.
keep_memory=allocator_release_to_os_interval_ms=-1
export ASAN_OPTIONS=$keep_memory:quarantine_size_mb=32:detect_stack_use_after_return=0
export TSAN_OPTIONS=$keep_memory:ignore_noninstrumented_modules=1
export UBSAN_OPTIONS=print_stacktrace=1
