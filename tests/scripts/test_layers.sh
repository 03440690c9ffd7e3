#!/usr/bin/env bash
# The include check passes what is allowed, and names each kind of thing that is not.
set -euo pipefail

root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT

# expect FILE INCLUDE WORDS: the check must fail with those words, or pass if there are none.
expect() {
    mkdir -p "$root"/{src,cli,examples} "$root/$(dirname "$1")"
    touch "$root/cli/own.h"
    echo "#include $2" >"$root/$1"
    local output status=0
    output=$("$VIT22_SOURCE/scripts/check-layers.sh" "$root" 2>&1) || status=$?
    rm "$root/$1"
    [[ -z $3 && $status == 0 ]] || [[ -n $3 && $status != 0 && $output == "$1:1: "*"$3"* ]] ||
        { echo "$1 including $2 gave status $status: $output" && exit 1; }
}

expect src/model/a.c '"base/error.h"' ''
expect src/backend/cpu/a.c '"backend/backend.h"' ''
expect src/base/a.c '<sys/stat.h>' ''
expect cli/a.c '"own.h"' ''
expect examples/a.c '"vit22.h"' ''
expect src/model/a.h '"train/run.h"' 'not below it'
expect src/model/a.c '<train/run.h>' 'not below it'
expect src/media/a.c '"format/idx.h"' 'not below it'
expect src/base/a.c '"base/../model/model.h"' 'climbs out'
expect src/model/a.c '"model.h"' 'layer/file.h'
expect src/new/a.c '"base/error.h"' 'not in the table'
expect cli/a.c '"base/error.h"' 'only vit22.h'
expect examples/a.c '"own.h"' 'only vit22.h'
