#!/usr/bin/env bash
# The shared library exports the names in src/api/exports.txt, and no others.
set -euo pipefail

exported() {
    if [[ $(uname) == Darwin ]]; then
        nm -gU "$VIT22_BUILD/libvit22.dylib" | awk '{print substr($NF, 2)}'
    else
        nm -D --defined-only "$VIT22_BUILD/libvit22.so" | awk '{print $NF}'
    fi
}

# Names that start with an underscore are the linker's and the sanitisers'.
names=$(exported | grep -v '^_' | sort)
grep -v -e '^#' -e '^$' "$VIT22_SOURCE/src/api/exports.txt" | sort | diff -u - <(echo "$names")
