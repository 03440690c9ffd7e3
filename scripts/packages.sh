#!/usr/bin/env bash
# Usage: packages.sh GROUP...
# Makes sure that the system packages of these groups are there. On Debian and Ubuntu it says which are missing and
# installs them; elsewhere it lists them and fails.
set -euo pipefail

data=${FASHION_MNIST:-/usr/share/datasets/fashion-mnist}

# The last column finds what was installed by other means. A dash is "no such package", or "no other way to tell".
table() {
    cat <<TABLE
build   gcc                     gcc          program:${CC:-cc}
build   cmake                   cmake        program:cmake
build   ninja-build             ninja        program:ninja
build   pkg-config              pkgconf      program:pkg-config
build   libarchive-dev          libarchive   library:libarchive
build   libavcodec-dev          ffmpeg       library:libavcodec
build   libavformat-dev         ffmpeg       library:libavformat
build   libcsv-dev              libcsv       header:csv.h
build   libcurl4-openssl-dev    curl         library:libcurl
build   libexif-dev             libexif      library:libexif
build   libgif-dev              giflib       header:gif_lib.h
build   libheif-dev             libheif      library:libheif
build   libjansson-dev          jansson      library:jansson
build   libjpeg-dev             jpeg-turbo   library:libjpeg
build   libopenmpi-dev          open-mpi     program:mpicc
build   libpng-dev              libpng       library:libpng
build   libswscale-dev          ffmpeg       library:libswscale
build   libtiff-dev             libtiff      library:libtiff-4
build   libutf8proc-dev         utf8proc     library:libutf8proc
build   libwebp-dev             webp         library:libwebpdemux
build   nettle-dev              nettle       library:nettle
build   zlib1g-dev              zlib         library:zlib
test    libcmocka-dev           cmocka       library:cmocka
clips   ffmpeg                  ffmpeg       program:ffmpeg
footage opencv-doc              -            folder:/usr/share/doc/opencv-doc/examples/data
demo    dataset-fashion-mnist   -            folder:$data
bench   g++                     gcc          program:g++
bench   libtcmalloc-minimal4    gperftools   -
bench   time                    -            -
deb     dpkg-dev                -            program:dpkg-shlibdeps
venv    python3-venv            python       module:ensurepip
format  clang-format            clang-format program:clang-format
lint    clang-tidy              llvm         program:clang-tidy
lint    libomp-dev              libomp       -
lint    shellcheck              shellcheck   program:shellcheck
fuzz    clang                   llvm         program:clang
fuzz    libclang-rt-dev         llvm         -
fuzz    llvm                    llvm         program:llvm-symbolizer
ci      make                    make         program:make
ci      chromium                -            program:chromium
ci      clang                   llvm         program:clang
ci      fish                    fish         program:fish
ci      g++                     gcc          program:g++
ci      git                     git          program:git
ci      iproute2                -            program:ip
ci      libclang-rt-dev         llvm         -
ci      libomp-dev              libomp       -
ci      libsimde-dev            simde        -
ci      llvm                    llvm         program:llvm-symbolizer
ci      locales                 -            -
ci      mandoc                  mandoc       program:mandoc
ci      zsh                     zsh          program:zsh
neon    gcc-aarch64-linux-gnu   -            program:aarch64-linux-gnu-gcc
neon    libc6-dev-arm64-cross   -            folder:/usr/aarch64-linux-gnu/include
neon    qemu-user               -            program:qemu-aarch64
TABLE
}

has() {
    command -v "$1" >/dev/null
}

is_debian() {
    has apt-get && has dpkg-query
}

is_present() {
    local package=$1 kind=${2%%:*} name=${2#*:}
    case $kind in
    program) has "${name%% *}" && return ;;
    library) pkg-config --exists "$name" 2>/dev/null && return ;;
    header) echo "#include <$name>" | "${CC:-cc}" -E - &>/dev/null && return ;;
    module) python3 -c "import $name" 2>/dev/null && return ;;
    folder) [[ -d $name ]] && return ;;
    -) is_debian || return 0 ;;
    esac
    is_debian && [[ $(dpkg-query -W -f '${Status}' "$package" 2>/dev/null) == *"ok installed"* ]]
}

install_with_apt() {
    local as_root=(env DEBIAN_FRONTEND=noninteractive)
    if [[ $(id -u) != 0 ]]; then
        has sudo || { echo "As root, run: apt-get update && apt-get install $*" && return 1; }
        as_root=(sudo "${as_root[@]}")
    fi
    echo "Installing missing packages: $*"
    # One broken source fails the update, and need not stop the install.
    "${as_root[@]}" apt-get -q update || true
    "${as_root[@]}" apt-get -q -y --no-install-recommends install "$@"
}

for group in "$@"; do
    grep -q "^$group " <<<"$(table)" || { echo "packages.sh: there is no group '$group'" >&2 && exit 2; }
done

missing="" homebrew=""
while read -r group debian_name homebrew_name probe; do
    if [[ " $* " == *" $group "* && "$missing " != *" $debian_name "* ]] && ! is_present "$debian_name" "$probe"; then
        missing+=" $debian_name"
        [[ $homebrew_name == - || "$homebrew " == *" $homebrew_name "* ]] || homebrew+=" $homebrew_name"
    fi
done <<<"$(table)"
[[ -n $missing ]] || exit 0

exec >&2
if is_debian; then
    read -ra packages <<<"$missing"
    install_with_apt "${packages[@]}"
    exit
fi
echo "Install these packages, which have these names on Debian:$missing"
[[ -z $homebrew ]] || echo "With Homebrew: brew install$homebrew"
[[ $missing != *fashion-mnist* ]] || echo "For the data, set FASHION_MNIST to a folder of Fashion-MNIST's four IDX files."
exit 1
