#!/usr/bin/env bash
# Usage: fuzz.sh [SECONDS] [TARGET...]
# Runs each target of tests/fuzz, or those named, under libFuzzer for so many seconds (300), one at a time. The build
# folder is $BUILD/fuzz. It keeps each target's corpus for the next run, its log, and any input that did harm.
set -euo pipefail
cd "$(dirname "$0")/.."

seconds=300
if [[ ${1:-} =~ ^[1-9][0-9]*$ ]]; then
    seconds=$1
    shift
fi

known=(tests/fuzz/target_*.c)
known=("${known[@]#*/target_}")
known=("${known[@]%.c}")
[[ $# -gt 0 ]] || set -- "${known[@]}"
for target in "$@"; do
    [[ -f tests/fuzz/target_$target.c ]] && continue
    echo "usage: fuzz.sh [SECONDS] [TARGET...], where the targets are: ${known[*]}" >&2
    exit 2
done

scripts/packages.sh build test fuzz
build=${BUILD:-build}/fuzz
# The targets use one thread, and clang's OpenMP runtime has leaks of its own.
cmake -S . -B "$build" -G Ninja --log-level=ERROR -DCMAKE_C_COMPILER=clang -DVIT22_FUZZ=ON -DVIT22_MPI=OFF \
    -DCMAKE_DISABLE_FIND_PACKAGE_OpenMP=ON
cmake --build "$build" --target "${@/#/fuzz_}"

# Most parsers read a file, so each input is written to one: in memory, where the system allows.
[[ -n ${TMPDIR:-} || ! -w /dev/shm ]] || TMPDIR=/dev/shm
scratch=$(mktemp -d "${TMPDIR:-/tmp}/vit22-fuzz-XXXXXX")
trap 'rm -rf "$scratch"' EXIT

failed=0
for target in "$@"; do
    program=$build/tests/fuzz/fuzz_$target corpus=$build/corpus/$target log=$build/$target.log
    mkdir -p "$corpus" "$build/found"
    if TMPDIR=$scratch VIT22_FUZZ_CORPUS=$corpus UBSAN_OPTIONS=print_stacktrace=1 "$program" "$corpus" \
        -max_total_time="$seconds" -max_len=16384 -timeout=20 -artifact_prefix="$build/found/$target-" >"$log" 2>&1; then
        awk -v name="$target" '$2 == "DONE" { print name ": " substr($1, 2) " inputs, " $4 " edges, nothing found" }' "$log"
    else
        grep -v '^#[0-9]' "$log" | tail -n 60 >&2
        echo "$target: failed; see $log. To repeat it, run $program on the input named above." >&2
        failed=1
    fi
done
exit $failed
