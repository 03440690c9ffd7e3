"""Trains runs, one to a core, and keeps them, so that experiments share runs and can be interrupted."""

import csv
import hashlib
import itertools
import json
import math
import os
import subprocess
import sys
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, stdev
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / os.environ.get("VIT22_BUILD", "build")
DATA = os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist")
# Another build of the program may give other results, so each has its own runs.
RUNS = BUILD / "experiments" / hashlib.sha256((BUILD / "vit22").read_bytes()).hexdigest()[:12]
SEEDS = [0, 1, 2]

Options = dict[str, Any]

# Less than one epoch, so the final loss is on images that the model had not seen. The decay does not grow with the
# rate, which would hide the failure.
STRESS: Options = {"arch": "micro", "patch": 7, "batch": 64, "steps": 600, "warmup": 30, "val-fraction": 0.01}
STRESS |= {"independent-decay": "on", "weight-decay": 1e-4, "optimizer": "adamw"}
# Ordinary training, scored on held-out training images.
ORDINARY: Options = {"arch": "micro", "patch": 7, "batch": 128, "epochs": 2, "lr": 3e-3, "val-fraction": 0.1}


@dataclass
class Run:
    options: Options
    log: list[dict[str, Any]]
    loss: float  # the mean of the last 50 steps; a run that diverged keeps the loss of guessing
    accuracy: float

    def curve(self, key: str, worst: Any) -> list[float]:
        """The worst layer's figure at each logged step."""
        return [math.nan if None in line[key] else worst(line[key]) for line in self.log]

    @property
    def logit(self) -> float:
        return self.curve("attn_logit_max", max)[-1]

    @property
    def entropy(self) -> float:
        return self.curve("attn_entropy", min)[-1]


def vit22(*words: object, options: Options) -> dict[str, Any] | None:
    """The program's JSON result, or None if training diverged."""
    flags = [f"--{name}={value}" for name, value in options.items()]
    command = [str(word) for word in (BUILD / "vit22", *words, *flags, "--json", "--quiet")]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 3):
        raise SystemExit(f"{' '.join(command)}\n{done.stderr}")
    return json.loads(done.stdout) if done.returncode == 0 else None


def train(options: Options) -> Run:
    folder = RUNS / ",".join(f"{name}={value}" for name, value in sorted(options.items()))
    result = vit22("train", DATA, "-o", folder, "--resume", options=options | {"threads": 1})
    log = [json.loads(line) for line in (folder / "metrics.jsonl").read_text(encoding="utf-8").splitlines()]
    if result is None:
        return Run(options, log, math.log(10), 0.1)
    return Run(options, log, result["loss"], result["accuracy"])


def train_all(settings: Sequence[Options]) -> list[list[Run]]:
    """For each setting, its runs by seed."""
    jobs = [setting | {"seed": seed} for setting in settings for seed in SEEDS]
    runs: list[Run] = []
    with ThreadPoolExecutor((vit22("info", options={}) or {})["threads"]) as pool:
        for run in pool.map(train, jobs):
            runs.append(run)
            print(f"run {len(runs)} of {len(jobs)}", file=sys.stderr)
    return [runs[first : first + len(SEEDS)] for first in range(0, len(runs), len(SEEDS))]


def train_grid(base: Options, *axes: dict[Any, Options]) -> dict[tuple[Any, ...], list[Run]]:
    """Crosses the axes, each of which maps a label to its options. The result's keys are tuples of labels."""
    keys = list(itertools.product(*axes))
    chosen = [[axis[label] for axis, label in zip(axes, key, strict=True)] for key in keys]
    settings = [base | {name: value for part in parts for name, value in part.items()} for parts in chosen]
    return dict(zip(keys, train_all(settings), strict=True))


def rates(values: Iterable[float]) -> dict[Any, Options]:
    return {value: {"lr": value} for value in values}


def save_results(name: str, labels: Sequence[str], grid: dict[tuple[Any, ...], list[Run]]) -> None:
    path = ROOT / "experiments/results" / f"{name}.csv"
    path.parent.mkdir(exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow([*labels, "seed", "loss", "accuracy", "logit", "entropy"])
        for key, runs in grid.items():
            for run in runs:
                figures = (run.loss, run.accuracy, run.logit, run.entropy)
                writer.writerow([*key, run.options["seed"], *(f"{figure:.5g}" for figure in figures)])


def spread(values: Iterable[float], digits: int = 2) -> str:
    """The mean and the standard deviation."""
    numbers = list(values)
    return f"{mean(numbers):.{digits}f} ± {stdev(numbers):.{digits}f}"


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for cells in [headings, ["---"] * len(headings), *rows]:
        print(f"| {' | '.join(map(str, cells))} |")
    print()
