#!/usr/bin/env bash
# Usage: test-install.sh [PREFIX]
# Installs the committed HEAD from a clone, by make install and as the files of the .deb, deletes the clone, and uses
# each as a user would. It needs no root. With PREFIX, it only uses the vit22 that is installed there.
set -euo pipefail
repository=$(cd "$(dirname "$0")/.." && pwd)
installed=${1:+$(cd "$1" && pwd)}

scratch=$(cd "$(mktemp -d)" && pwd -P)
trap 'rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM
cd "$scratch"
clone=$scratch/clone
unset LD_LIBRARY_PATH PKG_CONFIG_PATH CMAKE_PREFIX_PATH DESTDIR
export LDCONFIG=true XDG_CACHE_HOME=$scratch/cache

fail() {
    echo "test-install.sh: $1" >&2
    exit 1
}

step() {
    printf '%4d s  %s\n' $SECONDS "$1"
}

quietly() {
    "$@" >"$scratch/log" 2>&1 || { cat "$scratch/log" && fail "this failed: $*"; } >&2
}

# ---- Installing ----

# The package reuses the objects, and is made last because it lays the same build out differently.
install_from_clone() {
    step "make, in a clone"
    quietly git clone --depth 1 "file://$repository" "$clone"
    quietly make -C "$clone"

    step "make install"
    quietly make -C "$clone" install PREFIX="$scratch/prefix"
    quietly make -C "$clone" install DESTDIR="$scratch/staged root" PREFIX=/opt/local
    diff -r --no-dereference prefix "staged root/opt/local" || fail "what is installed depends on the prefix"

    step "make deb"
    quietly make -C "$clone" deb DEB_BUILD=build
    mv "$clone"/build/vit22_*.deb vit22.deb
    rm -rf "$clone/build"

    step "make uninstall"
    touch "staged root/opt/local/bin/other"
    quietly make -C "$clone" uninstall DESTDIR="$scratch/staged root" PREFIX=/opt/local
    [[ $(find "staged root" ! -type d -o -name '*vit22*') == "staged root/opt/local/bin/other" ]] ||
        fail "make uninstall left these: $(find "staged root" ! -type d -o -name '*vit22*')"
    rm -rf "$clone"
}

check_package() {
    local depends recommends
    depends=$(dpkg-deb -f vit22.deb Depends) recommends=$(dpkg-deb -f vit22.deb Recommends)
    [[ $depends == *libc6*libjansson* && $depends != *mpi* ]] || fail "wrong Depends: $depends"
    for name in libavformat libcurl libswscale mpi; do
        [[ $recommends == *$name* ]] || fail "Recommends lacks $name: $recommends"
    done
    dpkg-deb -I vit22.deb triggers | grep -q ldconfig || fail "the package does not trigger ldconfig"
}

# ---- Data ----

# A PNG of one grey pixel, whose data is a stored block: the pixel, its Adler-32 and the chunk's CRC.
png() {
    printf '\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\1\0\0\0\1\x08\0\0\0\0\x3a\x7e\x9b\x55'
    printf '\0\0\0\rIDAT\x78\x01\x01\x02\0\xfd\xff\0%b\0\0\0\0IEND\xae\x42\x60\x82' "$1"
}

make_photos() {
    mkdir -p photos/{dark,light}
    for i in 1 2 3 4; do
        png '\x10\x00\x12\x00\x11\x1f\x74\x29\x44' >photos/dark/$i.png
        png '\xf0\x00\xf2\x00\xf1\x3e\x48\xdc\x43' >photos/light/$i.png
    done
}

recipe=(arch micro depth 1 image-size 8 steps 30 batch 8 lr 0.01 threads 1)
images=("$scratch/photos/dark/1.png" "$scratch/photos/light/1.png")

# expect_answers COMMAND..., which is given a model and the two images.
expect_answers() {
    local answers
    answers=$("$@" "${images[@]}" | sed "s,$scratch/photos/[a-z]*/,," | grep -ow 'dark\|light' | xargs)
    [[ $answers == "dark light" ]] || fail "$* answered '$answers'"
}

# ---- Using what is installed. These run in an empty folder, and read $prefix and $libraries ----

# Over shared memory alone.
on_two_ranks() {
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 quietly timeout 120 mpirun -n 2 --oversubscribe \
        --bind-to none --mca plm isolated --mca oob_tcp_if_include 127.0.0.0/8 --mca pml ob1 --mca btl self,vader \
        --mca btl_vader_single_copy_mechanism none "$@"
}

has_mpi() {
    [[ $(mpirun --version 2>/dev/null) =~ Open\ MPI|OpenRTE ]] || { echo "skipped two ranks: no Open MPI" && return 1; }
}

use_program() {
    local flags
    read -ra flags <<<"$(printf -- '--%s=%s ' "${recipe[@]}")"
    quietly "$prefix/bin/vit22" train "$scratch/photos" -o run "${flags[@]}"
    expect_answers "$prefix/bin/vit22" predict -m run
    if has_mpi; then
        on_two_ranks "$prefix/bin/vit22" train "$scratch/photos" -o ranks "${flags[@]}" --mesh 2x1
        expect_answers "$prefix/bin/vit22" predict -m ranks
    fi
}

# check_example FILE: it links the shared library unless its name says "static".
check_example() {
    local needs=shared wanted=shared
    [[ $(readelf -d "$1") == *"[libvit22.so."[0-9]* ]] || needs=static
    [[ $1 != *static* ]] || wanted=static
    [[ $needs == "$wanted" ]] || fail "$1 linked the $needs library"
    expect_answers "$1" run
}

# The example gains a function whose name the library also has inside.
copy_examples() {
    cp "$prefix/share/doc/vit22/examples/predict.c" .
    echo 'int file_read(void) { return 0; }' >>predict.c
    cp predict.c predict.cpp
    cat >join_ranks.c <<'C'
#include <vit22.h>
int main(void)
{
    int count = 0;
    vit22_ranks_start(NULL, &count, NULL);
    vit22_ranks_finish();
    return count != 2;
}
C
}

use_pkg_config() {
    local -x PKG_CONFIG_LIBDIR=$libraries/pkgconfig
    local shared static
    [[ "vit22 $(pkg-config --modversion vit22)" == "$("$prefix/bin/vit22" --version)" ]] || fail "wrong version"
    read -ra shared <<<"$(pkg-config --cflags --libs vit22)"
    read -ra static <<<"$(pkg-config --cflags --static --libs vit22 | sed s/-lvit22/-l:libvit22.a/)"
    [[ $prefix == /usr ]] || shared+=("-Wl,-rpath,$libraries")
    quietly cc -Wall -Wextra -Werror predict.c "${shared[@]}" -o c_shared
    quietly cc -Wall -Wextra -Werror predict.c "${static[@]}" -o c_static
    quietly c++ -Wall -Wextra -Werror predict.cpp "${shared[@]}" -o cpp_shared
    quietly c++ -Wall -Wextra -Werror predict.cpp "${static[@]}" -o cpp_static
    for example in ./{c,cpp}_{shared,static}; do
        check_example "$example"
    done

    # The shared library must find the MPI module too, from a program that is elsewhere.
    if has_mpi; then
        quietly cc join_ranks.c "${shared[@]}" -o join_ranks
        on_two_ranks ./join_ranks
    fi
}

# use_find_package LANGUAGE SOURCE
use_find_package() {
    cat >CMakeLists.txt <<CMAKE
cmake_minimum_required(VERSION 3.18)
project(user $1)
find_package(vit22 999 QUIET)
if(vit22_FOUND)
  message(FATAL_ERROR "It claims to be version 999")
endif()
find_package(vit22 $("$prefix/bin/vit22" --version | cut -d ' ' -f 2) REQUIRED)
add_executable(with_shared $2)
target_link_libraries(with_shared PRIVATE vit22::vit22)
add_executable(with_static $2)
target_link_libraries(with_static PRIVATE vit22::static)
CMAKE
    quietly cmake -S . -B "$1" -G Ninja -DCMAKE_PREFIX_PATH="$prefix"
    grep -qxF "vit22_DIR:PATH=$libraries/cmake/vit22" "$1/CMakeCache.txt" || fail "find_package found another vit22"
    quietly cmake --build "$1"
    check_example "$1/with_shared"
    check_example "$1/with_static"
}

check_exports() {
    git -C "$repository" show HEAD:src/api/exports.txt | grep -v -e '^#' -e '^$' | sort >exports
    nm -D --defined-only "$libraries/libvit22.so" | awk '{print $3}' | sort | diff exports - ||
        fail "libvit22.so does not export what src/api/exports.txt lists"
    nm -g --defined-only "$libraries/libvit22.a" | awk 'NF == 3 {print $3}' | sort | diff exports - ||
        fail "libvit22.a does not export what src/api/exports.txt lists"
}

check_documents() {
    local pattern
    for pattern in doc/vit22/{LICENSE,README.md,docs/cli.md} 'man/man1/vit22.1*' bash-completion/completions/vit22 \
        'zsh/*/_vit22' fish/vendor_completions.d/vit22.fish; do
        compgen -G "$prefix/share/$pattern" >/dev/null || fail "there is no $prefix/share/$pattern"
    done
}

use() {
    step "using $1"
    prefix=$1
    libraries=$(compgen -G "$prefix/lib*/libvit22.a" || compgen -G "$prefix/lib/*/libvit22.a") ||
        fail "there is no libvit22.a in $prefix"
    libraries=${libraries%/*}
    cd "$(mktemp -d "$scratch/user.XXXX")"
    check_exports
    check_documents
    use_program
    copy_examples
    use_pkg_config
    use_find_package C predict.c
    use_find_package CXX predict.cpp
    cd "$scratch"
}

make_photos
if [[ -n $installed ]]; then
    use "$installed"
else
    install_from_clone
    check_package
    mv prefix moved
    dpkg-deb -x vit22.deb package
    ! grep -rlF -e "$scratch" -e "$repository/" moved package || fail "those files hold a path of the build"
    use "$scratch/moved"
    use "$scratch/package/usr"
fi
step "passed"
