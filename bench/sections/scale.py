"""How time and memory grow with the number of files, and of classes. A small model leaves the data's share in view."""

import random
import tempfile
from pathlib import Path
from statistics import median

from setting import Setting
from tables import figure, megabytes, print_table, ratios, spread
from whole_runs import SIDE, SMALL_MODEL, complete, grey_png

FEW, MANY = 20_000, 200_000
CLASSES, PER_CLASS = 20_000, 3
ONE_STEP = (*SMALL_MODEL, "--steps", 1, "--force")


def save_classes(folder: Path, classes: int, per_class: int) -> Path:
    """Each class is a random picture, and each of its files adds a little noise."""
    rng = random.Random(0)
    for label in range(classes):
        (folder / str(label)).mkdir(parents=True)
        picture = [value % 240 for value in rng.randbytes(SIDE * SIDE)]
        for number in range(per_class):
            pixels = bytes(value + noise % 16 for value, noise in zip(picture, rng.randbytes(SIDE * SIDE), strict=True))
            (folder / str(label) / f"{number}.png").write_bytes(grey_png(pixels))
    return folder


def with_files(setting: Setting, scratch: Path) -> None:
    folders = [save_classes(scratch / str(count), 10, count // 10) for count in (FEW, MANY)]
    commands: dict[str, tuple[object, ...]] = {
        "check": (),
        "split": ("-o", scratch / "split.csv", "--force"),
        "train": ("-o", scratch / "run", *ONE_STEP),
    }
    rows = []
    for name, flags in commands.items():
        rounds = [[complete(setting, name, folder, *flags) for folder in folders] for _ in range(setting.rounds(3))]
        few, many = ([run.seconds for run in runs] for runs in zip(*rounds, strict=True))
        low, high = (median(run.peak_bytes for run in runs) for runs in zip(*rounds, strict=True))
        times = [spread(few), spread(many), spread(ratios(many, few))]
        rows.append([f"`{name}`", *times, megabytes(low), megabytes(high), figure((high - low) / (MANY - FEW))])
    print_table(
        f"Command | {FEW:,} files, s | {MANY:,} | Ratio | {FEW:,} files, MB | {MANY:,} | Bytes for each added file",
        rows,
        "`train` lists the files, checks each, and takes one step.",
    )


def with_classes(setting: Setting, scratch: Path) -> None:
    data, classifier = save_classes(scratch / "classes", CLASSES, PER_CLASS), scratch / "classifier.safetensors"
    fixed_l2 = ("--l2", 0.001, "--cache-dir", scratch)
    runs = {
        "probe": complete(setting, "probe", "-m", scratch / "run", data, "-o", classifier, *fixed_l2),
        "eval": complete(setting, "eval", "-m", classifier, data),
    }
    print_table(
        "Command | Seconds | Peak MB",
        [[f"`{name}`", figure(run.seconds), megabytes(run.peak_bytes)] for name, run in runs.items()],
        f"{CLASSES:,} classes of {PER_CLASS} images, whose logits would take "
        f"{megabytes(4 * CLASSES * CLASSES * PER_CLASS)} MB. The L2 is given.",
    )


def run(setting: Setting) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        with_files(setting, Path(scratch))
        with_classes(setting, Path(scratch))
