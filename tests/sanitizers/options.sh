# shellcheck shell=bash
# The environment of every sanitized program, for run.sh and tests/fuzz/run.sh.

# GLib's own allocator would hide faults, and a critical warning is a wrong call into it.
export G_SLICE=always-malloc G_DEBUG=fatal-criticals
export ASAN_OPTIONS=quarantine_size_mb=32:detect_stack_use_after_return=0
export UBSAN_OPTIONS=print_stacktrace=1
export TSAN_OPTIONS=ignore_noninstrumented_modules=1
