#!/usr/bin/env bash
# Usage: demo.sh BUILD (from the top of the repository)
# Trains on Fashion-MNIST, scores the model on the test set, and classifies a few test images as files.
set -euo pipefail

build=${1:?usage: demo.sh BUILD}
data=${FASHION_MNIST:-/usr/share/datasets/fashion-mnist}
run=$build/demo
images=$build/demo-images

show_and_run() {
    printf '\n$ %s\n' "$*"
    "$@"
}

# The file of that name, gzipped or not.
data_file() {
    if [[ -f $data/$1 ]]; then echo "$data/$1"; else echo "$data/$1.gz"; fi
}

show_and_run "$build/vit22" train "$data" -o "$run" --config recipes/demo.json --force
show_and_run "$build/vit22" eval -m "$run" "$data"

mkdir -p "$images"
"$build/idx_to_png" "$(data_file t10k-images-idx3-ubyte)" "$(data_file t10k-labels-idx1-ubyte)" "$images"
show_and_run "$build/vit22" predict -m "$run" --top 1 "$images"

cat <<TEXT

Each file is named after its true class: 0 T-shirt, 1 trousers, 2 pullover, 3 dress, 4 coat, 5 sandal, 6 shirt,
7 sneaker, 8 bag, 9 ankle boot. The model is $run/model.safetensors.
TEXT
