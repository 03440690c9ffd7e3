#!/usr/bin/env bash
# Usage: bench-python.sh ARGUMENT...
# Runs a Python that has all that python.sh's has, and the peers that only the benchmark needs. Makes it on first use.
set -euo pipefail

reference=$(dirname "$0")/python.sh
home=${XDG_CACHE_HOME:-$HOME/.cache}/vit22/peers
# scikit-image is here for its photos.
packages=(onnx onnxruntime openvino nncf scipy-openblas32 scikit-image)

create() {
    echo "Installing ONNX Runtime, OpenVINO and the other peers in $home. This takes a minute, once."
    rm -rf "$home"
    "$reference" -m venv --without-pip "$home"
    local site='import sysconfig; print(sysconfig.get_path("purelib"))'
    "$reference" -c "$site" >"$("$home/bin/python" -c "$site")/reference.pth"
    "$home/bin/python" -m pip install -q --no-compile "${packages[@]}"
    echo "${packages[*]}" >"$home/installed"
}

[[ -x $home/bin/python && $(cat "$home/installed" 2>/dev/null) == "${packages[*]}" ]] || create >&2
exec "$home/bin/python" "$@"
