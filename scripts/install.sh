#!/usr/bin/env bash
# Usage: install.sh install PREFIX BUILD, or install.sh uninstall PREFIX. Both heed DESTDIR.
# It builds nothing. A list of the files is kept in the prefix, so uninstalling needs no build, or the same version.
set -euo pipefail
umask 022

fail() {
    echo "$1" >&2
    exit "${2:-1}"
}

[[ ${1:-}/$# == install/3 || ${1:-}/$# == uninstall/2 ]] ||
    fail "usage: install.sh install PREFIX BUILD, or install.sh uninstall PREFIX" 2

# Only some shells expand the ~ of PREFIX=~/.local.
prefix=${2/#\~\//$HOME/}
[[ -z $prefix || $prefix == /* ]] || prefix=$PWD/$prefix
prefix=${prefix%/}
root=${DESTDIR:-}$prefix
list=share/vit22/installed-files.txt

install_files() {
    local manifest=$1/install_manifest.txt file
    [[ -f $1/cmake_install.cmake ]] || fail "Nothing is built in $1. Run make first, as the owner of this folder."
    rm -f "$manifest"
    cmake --install "$1" --prefix "${prefix:-/}" ||
        fail "Installing needs a finished make, and the right to write in ${root:-/}. Use sudo, or another PREFIX."
    mkdir -p "$root/${list%/*}"
    while IFS= read -r file || [[ -n $file ]]; do
        echo "${file#"$prefix"/}"
    done <"$manifest" >>"$root/$list"
    sort -u -o "$root/$list" "$root/$list"
    rm "$manifest" # under sudo it is root's, in a user's folder
}

# Also removes the folders that this leaves empty, if they are vit22's own.
remove_file() {
    local base=$root path=$1
    [[ $path != /* ]] || base=${DESTDIR:-}
    echo "Removing $base/${path#/}"
    rm -f "$base/$path"
    while path=${path%/*} && [[ $path/ == */vit22/* ]] && rmdir "$base/$path" 2>/dev/null; do :; done
}

uninstall_files() {
    local file
    [[ -f $root/$list ]] || fail "make install has put nothing in ${root:-/}. Give the PREFIX and DESTDIR that it had."
    while IFS= read -r file; do
        remove_file "$file"
    done <"$root/$list"
    remove_file $list
}

"$1_files" "${3:-}"

# The loader finds /usr/local/lib only through its cache.
if [[ -z ${DESTDIR:-} && $(id -u) == 0 && $(uname) == Linux ]]; then
    PATH=$PATH:/sbin "${LDCONFIG:-ldconfig}" || echo "ldconfig failed, so programs may not find libvit22.so." >&2
fi
