#!/usr/bin/env bash
# Usage: lint.sh check BUILD, or lint.sh format (from the top of the repository)
# `check` runs every checker, even after one has failed. BUILD must be configured with the tests.
set -euo pipefail

sources() {
    find bench cli cmake examples include src tests tools -name "$1" -print0
}

c_format() {
    sources '*.[ch]' | xargs -0 clang-format "$@"
}

# Without carets, clang does not count aloud the warnings that it hid in system headers.
c_tidy() {
    sources '*.c' | xargs -0 -n 1 -P 2 clang-tidy --quiet -p "$1" --extra-arg=-fno-caret-diagnostics
}

shell_check() {
    shellcheck .ci/run scripts/*.sh tests/scripts/*.sh tools/manual/*.bash
}

python_types() {
    local folder folders=()
    for folder in bench experiments; do
        [[ ! -d $folder ]] || folders+=("$folder")
    done
    scripts/python.sh -m mypy "${folders[@]}"
}

failures=""
check() {
    echo "lint: $1"
    "${@:2}" || failures+=" $1"
}

case ${1:-} in
format)
    scripts/packages.sh format
    c_format -i
    scripts/python.sh -m ruff format .
    ;;
check)
    scripts/packages.sh format lint
    check layers scripts/check-layers.sh
    check clang-format c_format --dry-run --Werror
    check shellcheck shell_check
    check ruff scripts/python.sh -m ruff check .
    check ruff-format scripts/python.sh -m ruff format --check .
    check mypy python_types
    check clang-tidy c_tidy "$2"
    [[ -z $failures ]] || { echo "lint: failed:$failures" >&2 && exit 1; }
    ;;
*)
    echo "usage: lint.sh check BUILD, or lint.sh format" >&2
    exit 2
    ;;
esac
