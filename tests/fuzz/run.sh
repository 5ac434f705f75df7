#!/usr/bin/env bash
# run.sh FOLDER [NAME|all] [SECONDS|INPUT]: fuzzes one target or each in turn, or tries one saved input.
set -euo pipefail
# shellcheck source=tests/sanitizers/options.sh
source "$(dirname "${BASH_SOURCE[0]}")/../sanitizers/options.sh"
folder=$1 names=${2:-all} seconds=${3:-300}
fuzz=$folder/bin/fuzz

if [[ $names == all ]]; then
    names=$("$fuzz")
elif ! "$fuzz" | grep -qxF -- "$names"; then
    echo "Name a target: all $("$fuzz" | xargs)" >&2
    exit 2
elif [[ -f $seconds ]]; then
    exec "$fuzz" "$names" "$seconds"
fi
if [[ ! $seconds =~ ^[1-9][0-9]*$ ]]; then
    echo "$seconds is neither a number of seconds nor a saved input of one target." >&2
    exit 2
fi
for name in $names; do
    echo "Fuzzing $name for $seconds s"
    "$fuzz" "$name" "$folder/corpus/$name" -max_total_time="$seconds" -timeout=30 -verbosity=0 \
        -print_final_stats=1 -artifact_prefix="$folder/$name-"
done
