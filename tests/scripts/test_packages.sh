#!/usr/bin/env bash
# packages.sh names, and installs, only what is missing. It runs on a PATH of stand-ins, so nothing is really installed.
set -euo pipefail

bin=$(mktemp -d)
trap 'rm -rf "$bin"' EXIT
for tool in bash cat env grep; do
    ln -s "$(command -v $tool)" "$bin"
done

stand_in() {
    printf '#!/bin/sh\n%s\n' "$2" >"$bin/$1"
    chmod +x "$bin/$1"
}

# expect STATUS PATTERN, for the group "test".
expect() {
    local output status=0
    output=$(PATH=$bin "$VIT22_SOURCE/scripts/packages.sh" test 2>&1) || status=$?
    # shellcheck disable=SC2053 # it is a pattern
    [[ $status == "$1" && $output == $2 ]] || { echo "expected $1 and '$2', got $status and '$output'" && exit 1; }
}

expect 1 '*: libcmocka-dev*brew install cmocka'

stand_in apt-get 'echo apt-get "$@"'
stand_in dpkg-query 'exit 1'
stand_in id 'echo 0'
expect 0 'Installing missing packages: libcmocka-dev?apt-get*update?apt-get*install libcmocka-dev'

stand_in id 'echo 1000'
expect 1 'As root, run: *install libcmocka-dev'
stand_in sudo 'echo sudo "$@"'
expect 0 'Installing*sudo*update?sudo*install libcmocka-dev'
stand_in sudo 'exit 100'
expect 100 'Installing*'

stand_in pkg-config 'exit 0'
expect 0 ''
