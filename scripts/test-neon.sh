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

# The project's own CMake files give the flags. They find this machine's libraries, none of which the suite links.
# Without OpenMP the tasks run in turn, which checks the same arithmetic; the native suite covers real threads.
cmake -S . -B "$folder" -G Ninja --log-level=ERROR -DVIT22_TESTS=ON -DVIT22_WERROR=ON -DVIT22_DOWNLOADS=OFF \
    -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc \
    -DVIT22_VIDEO=OFF -DCMAKE_DISABLE_FIND_PACKAGE_OpenMP=ON -DCMAKE_EXE_LINKER_FLAGS=-static
cmake --build "$folder" --target conformance
suite=$folder/tests/conformance/conformance

# Here a skipped set would be a fault, so 77 is not passed on. The Cortex-A72 has no dot products, and must say so.
qemu-aarch64 -cpu cortex-a72 "$suite" neon || exit 1
qemu-aarch64 -cpu cortex-a76 "$suite" neondot integers || exit 1
qemu-aarch64 -cpu cortex-a72 "$suite" neondot integers | grep -q 'this CPU cannot run' || exit 1
