#!/usr/bin/env bash
# Usage: python.sh ARGUMENT...
# Runs the Python that holds the outside references and the linters, making it on first use. VIT22_PYTHON names another.
set -euo pipefail

[[ -z ${VIT22_PYTHON:-} ]] || exec "$VIT22_PYTHON" "$@"

home=${XDG_CACHE_HOME:-$HOME/.cache}/vit22/reference
python=$home/bin/python
# Older versions of timm misplace the MLP's bias or get RMSNorm wrong, and of scikit-learn lack a Brier score for many
# classes. The tests reach into the modules of transformers, which renames them from one release to the next.
# Pillow 13 resizes some shapes in another order than the one that public checkpoints were trained with.
pillow="pillow==12.3.*"
packages=(torchvision "timm>=1.0.25" "transformers==5.17.*" "scikit-learn>=1.7" "$pillow" safetensors pytest ruff mypy)

is_complete() {
    [[ -x $python ]] && "$python" -c '
import importlib.metadata, importlib.util, re, sys
modules = "torch torchvision timm transformers sklearn PIL safetensors pytest ruff mypy matplotlib".split()
if not all(map(importlib.util.find_spec, modules)):
    sys.exit(1)
def version(name):
    return [int(part) for part in re.findall(r"\d+", importlib.metadata.version(name))]
too_old = version("timm") < [1, 0, 25] or version("scikit-learn") < [1, 7]
sys.exit(too_old or version("transformers")[:2] != [5, 17] or version("pillow")[:2] != [12, 3])'
}

create() {
    echo "Installing PyTorch, timm and the other references in $home. This takes a few minutes, once."
    rm -rf "$home"
    local tool
    for tool in micromamba mamba conda; do
        if command -v $tool >/dev/null; then
            $tool create -q -y -p "$home" --override-channels -c conda-forge \
                python=3.12 pytorch-cpu matplotlib-base "${packages[@]}"
            # conda-forge builds Pillow without AVIF.
            "$python" -m pip install -q --force-reinstall --no-deps "$pillow" || echo "The AVIF tests will be skipped."
            return
        fi
    done
    "$(dirname "$0")/packages.sh" venv
    python3 -m venv "$home"
    "$python" -m pip install -q torch matplotlib "${packages[@]}"
}

is_complete || create >&2
PATH=$home/bin:$PATH exec "$python" "$@"
