#!/usr/bin/env bash
# Usage: test-races.sh BUILD
# Runs the threaded work under ThreadSanitizer, which judges by the order that the code guarantees and not by luck.
# It uses gcc, because clang does not watch vectors wider than 16 bytes. Exits with 77 if the sanitiser cannot start.
set -euo pipefail
cd "$(dirname "$0")/.."

build=$1
programs=(api_threads data_loader eval_probe_solvers eval_stream eval_temperature)
export OMP_WAIT_POLICY=passive

cmake -S . -B "$build" -G Ninja --log-level=WARNING -DCMAKE_C_COMPILER=gcc -DVIT22_TESTS=ON -DVIT22_WERROR=ON \
    -DVIT22_DOWNLOADS=OFF -DVIT22_RACES=ON
cmake --build "$build" --target conformance "${programs[@]}"
suite=$build/tests/conformance/conformance

# Where addresses are very random, the sanitiser starts only some of the time, and a container may forbid fixing them.
launch=(env)
if setarch -R true 2>/dev/null; then
    launch=(setarch -R)
else
    for _ in {1..100}; do
        if [[ $("$suite" 2>&1) != usage:* ]]; then
            echo "skipped: ThreadSanitizer cannot start; allow setarch -R, or set vm.mmap_rnd_bits to 28" >&2
            exit 77
        fi
    done
fi

# The sets divide their work alike, so the best that this CPU runs will do.
run_operations() {
    local set status
    for set in avx512 avx2 neon scalar; do
        status=0
        "${launch[@]}" "$suite" $set || status=$?
        [[ $status == 77 ]] || break
    done
    return "$status"
}

run_operations &
operations=$!
failed=0
for program in "${programs[@]}"; do
    "${launch[@]}" "$build/tests/$program" || failed=1
done
wait $operations || failed=1
exit $failed
