"""Does probing a larger encoder rival fine-tuning a smaller one, in accuracy, calibration and CPU time?"""

import csv
import json
import resource
from pathlib import Path
from typing import Any

import lab
import subset

SMALL, LARGE = "hf:facebook/dinov2-small", "hf:google/vit-base-patch16-224"
METHODS = {
    "Probe DINOv2-S/14": ("probe", SMALL),
    "Probe ViT-B/16": ("probe", LARGE),
    "Fine-tune DINOv2-S/14": ("train", SMALL),
}
TRAIN, VALIDATION, TEST = 30, 10, 100  # images of each class
HOME = lab.RUNS / "transfer"
# A quarter of the models' own tokens, which is still four times the images' own size.
COMMON: lab.Options = {"image-size": 112, "threads": 1}


def run(*words: object, **options: object) -> dict[str, Any]:
    result = lab.vit22(*words, options=COMMON | options)
    if result is None:
        raise SystemExit(f"{words} diverged")
    return result


def cpu_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def make_data(seed: int) -> tuple[Path, Path]:
    """Each seed has its own labelled images. Returns them alone, and with the test images that all seeds share."""
    labelled, whole = HOME / f"labelled-{seed}", HOME / f"whole-{seed}"
    first = seed * (TRAIN + VALIDATION)
    for folder in (labelled, whole):
        subset.write(folder / "train", "train", first, TRAIN)
        subset.write(folder / "val", "train", first + TRAIN, VALIDATION)
    subset.write(whole / "test", "t10k", 0, TEST)
    return labelled, whole


def measure(command: str, model: str, seed: int, output: Path) -> dict[str, Any]:
    """The time is that of getting from the labelled images to a calibrated model."""
    labelled, whole = make_data(seed)
    fitted, calibrated = output / "fitted", output / "calibrated.safetensors"
    start = cpu_seconds()
    if command == "train":
        run("train", labelled, "-m", model, "-o", fitted, "--force", seed=seed)
        run("calibrate", labelled, "-m", fitted, "-o", calibrated, "--force")
        seconds = cpu_seconds() - start
        return run("eval", whole, "-m", calibrated) | {"seconds": seconds}
    probe = ("-m", model, "-o", calibrated, "--force", "--cache-dir", HOME / "cache")
    run("probe", labelled, *probe, seed=seed)
    seconds = cpu_seconds() - start
    # Again with the test images, whose features the cache then keeps for the other seeds.
    return run("probe", whole, *probe, seed=seed) | {"seconds": seconds}


def recall_or_measure(method: int, seed: int) -> dict[str, Any]:
    output = HOME / f"{method}-{seed}"
    record = output / "scores.json"
    if not record.exists():
        output.mkdir(parents=True, exist_ok=True)
        record.write_text(json.dumps(measure(*list(METHODS.values())[method], seed, output)), encoding="utf-8")
    return dict(json.loads(record.read_text(encoding="utf-8")))


def main() -> None:
    keys = ["accuracy", "ece", "nll", "seconds"]
    results = {name: [recall_or_measure(index, seed) for seed in lab.SEEDS] for index, name in enumerate(METHODS)}
    with (lab.ROOT / "experiments/results/transfer.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["method", "seed", *keys])
        for name, runs in results.items():
            writer.writerows([name, seed, *(f"{one[key]:.5g}" for key in keys)] for seed, one in enumerate(runs))
    columns = [("accuracy", 100, 1), ("ece", 100, 1), ("nll", 1, 2), ("seconds", 1, 0)]
    lab.print_table(
        ["Method", "Accuracy, %", "ECE, %", "Log loss", "CPU seconds"],
        [
            [name, *(lab.spread((scale * one[key] for one in runs), digits) for key, scale, digits in columns)]
            for name, runs in results.items()
        ],
    )


if __name__ == "__main__":
    main()
