#!/usr/bin/env bash
# Usage: check-layers.sh [ROOT]
# Fails if a folder of src/ includes one that is not below it, or if cli/ or examples/ reach behind vit22.h.
set -euo pipefail
cd "${1:-$(dirname "$0")/..}"

# From the bottom up. Folders joined by a comma are level, and may not include each other.
layers="base format,media kernels backend comm model data import eval report train api"

# shellcheck disable=SC2016 # this is awk
rules='
function complain(message) {
    print FILENAME ":" FNR ": " message
    failed = 1
}
function exists(path,    line, found) {
    found = (getline line < path) >= 0
    close(path)
    return found
}
BEGIN {
    for (row = split(layers, rows, " "); row > 0; row--)
        for (i = split(rows[row], names, ","); i > 0; i--)
            height[names[i]] = row
}
FNR == 1 {
    split(FILENAME, parts, "/")
    in_library = parts[1] == "src"
    own = in_library ? parts[2] : parts[1]
    if (in_library && !(own in height))
        complain(own " is not in the table of layers")
}
/^[ \t]*#[ \t]*include[ \t]*["<]/ {
    split($0, parts, /["<>]/)
    header = parts[2]
    split(header, parts, "/")
    layer = parts[1]
    is_system = $0 ~ /include[ \t]*</ && !(layer in height)
    if (header ~ /\.\.\//)
        complain(header " climbs out of its folder")
    else if (is_system || header == "vit22.h")
        next
    else if (!in_library) {
        if (!exists(own "/" header))
            complain(own " may include only vit22.h and its own headers, not " header)
    } else if (!(layer in height))
        complain(header " must be written as layer/file.h")
    else if (layer != own && own in height && height[layer] >= height[own])
        complain(own " may not include " header ", which is not below it")
}
END { exit failed }'

find src cli examples -name '*.[ch]' -exec awk -v layers="$layers" "$rules" {} + >&2
