"""Can the temporal transformer tell clips apart that differ only in the order of their frames?"""

import itertools
import subprocess
from pathlib import Path

import lab
import numpy as np
import subset
from numpy.typing import NDArray

GARMENTS = {"trouser": 1, "sneaker": 7, "bag": 8}
SPLITS = {"train": ("train", 60), "val": ("train", 10), "test": ("t10k", 40)}  # the images' source; clips a class
HOME = lab.BUILD / "experiments/order"
COMMON: lab.Options = {"model": "hf:facebook/dinov2-small", "image-size": 112, "frames": 8}


def encode(frames: NDArray[np.uint8], path: Path) -> None:
    source = ["-f", "rawvideo", "-pix_fmt", "gray", "-s", "28x28", "-r", "12", "-i", "-"]
    path.parent.mkdir(parents=True, exist_ok=True)
    command = ["ffmpeg", "-v", "error", "-y", *source, "-vf", "scale=112:112", "-pix_fmt", "yuv420p", str(path)]
    subprocess.run(command, input=frames.tobytes(), check=True)


def make_clips(folder: Path) -> None:
    """A clip shows one photo of each garment, for 6 to 12 frames each. No photo is in two clips."""
    random = np.random.default_rng(0)
    unused = {}
    for source in ("train", "t10k"):
        labels = subset.read_idx(f"{source}-labels-idx1-ubyte", 8)
        images = subset.read_idx(f"{source}-images-idx3-ubyte", 16).reshape(-1, 28, 28)
        unused[source] = {name: iter(images[labels == label]) for name, label in GARMENTS.items()}
    for (split, (source, count)), order in itertools.product(SPLITS.items(), itertools.permutations(GARMENTS)):
        for number in range(count):
            photos = np.stack([next(unused[source][name]) for name in order])
            frames = np.repeat(photos, random.integers(6, 13, len(order)), axis=0)
            encode(frames, folder / split / "-".join(order) / f"{number}.mp4")


def main() -> None:
    clips = HOME / "clips"
    if not clips.is_dir():
        make_clips(HOME / "partial")
        (HOME / "partial").rename(clips)
    models = {"Mean-frame probe": HOME / "probe.safetensors"}
    lab.vit22("probe", clips, "-o", models["Mean-frame probe"], "--force", options=COMMON)
    for seed in lab.SEEDS:
        run = models[f"Temporal transformer, seed {seed}"] = HOME / f"run-{seed}"
        lab.vit22("train", clips, "-o", run, "--force", options=COMMON | {"seed": seed})
    scores = {name: lab.vit22("eval", clips, options={"model": path}) or {} for name, path in models.items()}
    rows = [[name, score["count"], f"{score['accuracy']:.1%}"] for name, score in scores.items()]
    lab.print_table(["Model", "Test clips", "Accuracy"], rows)
    probe, *temporal = (score["accuracy"] for score in scores.values())
    if not (probe < 0.25 and all(accuracy >= 0.95 for accuracy in temporal)):
        raise SystemExit("expected the probe near chance, and the temporal transformer at 95% or more")


if __name__ == "__main__":
    main()
