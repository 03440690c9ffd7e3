"""Training on a folder of JPEGs, against the same steps on synthetic images."""

import json
import tempfile
from pathlib import Path
from statistics import harmonic_mean

from models import PRESETS, TITLES
from photos import save_jpegs
from setting import Setting
from tables import against, print_table, ratios, spread
from turns import step_worker

CLASSES, STEPS, TARGET = 10, 3, 0.9


def folder_speed(setting: Setting, data: Path, preset: str) -> float:
    """Images a second after the first step, as the run itself logs them."""
    with tempfile.TemporaryDirectory() as scratch:
        run = Path(scratch, "run")
        options = {"arch": preset, "batch": PRESETS[preset], "steps": 1 + STEPS, "augment": "light", "log_every": 1}
        setting.vit22("train", data, "-o", run, **options)
        lines = map(json.loads, (run / "metrics.jsonl").read_text().splitlines())
    return float(harmonic_mean([line["images_per_s"] for line in lines if line["step"] > 1]))


def run(setting: Setting) -> None:
    rows = []
    for preset in setting.chosen(["tiny"]):
        batch, real, synthetic = PRESETS[preset], [], []
        with (
            tempfile.TemporaryDirectory() as data,
            step_worker(setting, arch=preset, batch=batch, classes=CLASSES) as bench,
        ):
            size = save_jpegs(Path(data), 2 * (1 + STEPS) * batch, CLASSES)
            before = bench.turn(1)["seconds"]
            for _ in range(setting.rounds(7)):  # each run lies between two turns of synthetic steps
                real.append(folder_speed(setting, Path(data), preset))
                after = bench.turn(1)["seconds"]
                synthetic.append(2 * batch / (before + after))
                before = after
        speeds = [spread(real), spread(synthetic), *against(ratios(real, synthetic), TARGET)]
        rows.append([TITLES[preset], batch, f"{size / 1e3:.0f}", *speeds])
    print_table("Model | Batch | kB a file | From 500x375 JPEGs, images/s | Synthetic | Ratio | Target", rows)
