#!/bin/sh
# Holds the NEON kernels to the reference on a machine that is not ARM: cross-compiles the conformance suite, with only
# the layers that it needs, and runs it under QEMU. Exits with 77 if the tools are missing.
set -eu
cd "$(dirname "$0")/.."

for tool in aarch64-linux-gnu-gcc qemu-aarch64; do
    if ! command -v "$tool" >/dev/null; then
        echo "skipped: no $tool; install gcc-aarch64-linux-gnu, libc6-dev-arm64-cross and qemu-user" >&2
        exit 77
    fi
done

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
trap 'exit 130' INT TERM

# The flags that affect results are those of cmake/compiler.cmake. Without OpenMP the tasks run in turn, which checks
# the same arithmetic; the native suite covers real threads.
compile() {
    aarch64-linux-gnu-gcc -std=c11 -O2 -ffp-contract=off -fno-math-errno -D_GNU_SOURCE \
        -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers -Werror -Iinclude -Isrc "$@"
}

dot=src/kernels/integers_neon_dot.c
compile -march=armv8.2-a+dotprod -c $dot -o "$folder/dot.o"
set --
for source in src/base/*.c src/kernels/*.c src/backend/quantise.c src/backend/*/*.c tests/conformance/*.c; do
    [ "$source" = $dot ] || set -- "$@" "$source"
done
compile -static "$@" "$folder/dot.o" -lm -o "$folder/conformance"

# Here a skipped set would be a fault, so 77 is not passed on. The Cortex-A72 has no dot products, and must say so.
qemu-aarch64 -cpu cortex-a72 "$folder/conformance" neon || exit 1
qemu-aarch64 -cpu cortex-a76 "$folder/conformance" neondot integers || exit 1
qemu-aarch64 -cpu cortex-a72 "$folder/conformance" neondot integers | grep -q 'this CPU cannot run' || exit 1
