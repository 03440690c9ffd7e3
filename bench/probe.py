"""Fits a linear probe in vit22 and in scikit-learn, on the same features and threads, and prints a Markdown table."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np
import sklearn
from joblib import cpu_count
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

Floats = NDArray[np.float32]
Labels = NDArray[np.int64]


@dataclass
class Problem:
    """Features and labels, with the test rows last."""

    features: Floats
    labels: Labels
    rows: int

    @property
    def classes(self) -> int:
        return int(self.labels.max()) + 1


@dataclass
class Fit:
    weight: Floats  # [classes, width], of plain features
    bias: Floats
    l2: float
    seconds: float


def make_problem(rows: int, test_rows: int, width: int, classes: int, seed: int = 0) -> Problem:
    """Overlapping classes in related groups, under noise whose spectrum falls as 1/k, with uneven means and scales."""
    rng = np.random.default_rng(seed)
    labels = np.concatenate([rng.permutation(rows), np.arange(test_rows)]) % classes
    spectrum = np.arange(1, width + 1) ** -0.5
    groups = rng.standard_normal((classes // 5 + 1, width))
    centres = (groups[np.arange(classes) // 5] + rng.standard_normal((classes, width))) * spectrum**0.5
    centres *= 3 / np.sqrt(np.sum(spectrum))
    hidden = rng.standard_normal((len(labels), width), dtype=np.float32) + centres.astype(np.float32)[labels]
    mixing = spectrum[:, None] * np.linalg.qr(rng.standard_normal((width, width)))[0] * rng.lognormal(2, 0.5, width)
    features = hidden @ mixing.astype(np.float32) + rng.standard_normal(width, dtype=np.float32)
    return Problem(features, labels.astype(np.int64), rows)


def fit_vit22(
    driver: str, problem: Problem, l2: float, threads: int, solver: str = "logistic", balanced: bool = False
) -> Fit:
    """An L2 of 0 is tuned."""
    if len(np.unique(problem.labels[: problem.rows])) < problem.classes:
        raise SystemExit("every class needs a training row")
    count, width = problem.features.shape
    with tempfile.TemporaryDirectory() as folder:
        problem.features.tofile(Path(folder, "features"))
        problem.labels.tofile(Path(folder, "labels"))
        numbers = [problem.rows, count - problem.rows, width, problem.classes, l2, int(balanced), threads]
        done = subprocess.run([driver, folder, solver, *map(str, numbers)], stdout=subprocess.PIPE, check=True)
        head = np.fromfile(Path(folder, "head"), np.float32)
    told = json.loads(done.stdout)
    return Fit(head[: -problem.classes].reshape(-1, width), head[-problem.classes :], told["l2"], told["seconds"])


def fit_sklearn(problem: Problem, l2: float, threads: int) -> Fit:
    """With its default tolerance. An L2 of 0 is tuned by five-fold accuracy."""
    x, y = problem.features[: problem.rows], problem.labels[: problem.rows]
    with threadpool_limits(threads):
        start = time.perf_counter()
        scaler = StandardScaler()
        standard = scaler.fit_transform(x)
        model = LogisticRegression(max_iter=10000)
        if l2 > 0:
            model.set_params(C=1 / (l2 * len(y))).fit(standard, y)
        else:
            folds = StratifiedKFold(5, shuffle=True, random_state=0)
            model = GridSearchCV(model, {"C": np.logspace(-4, 1, 11)}, cv=folds).fit(standard, y).best_estimator_
        seconds = time.perf_counter() - start
    weight, bias = model.coef_ / scaler.scale_, model.intercept_ - model.coef_ @ (scaler.mean_ / scaler.scale_)
    if len(bias) == 1:  # two classes share one row
        weight, bias = np.vstack([-weight, weight]) / 2, np.hstack([-bias, bias]) / 2
    return Fit(weight.astype(np.float32), bias.astype(np.float32), 1 / (model.C * len(y)), seconds)


def objective(problem: Problem, fit: Fit) -> float:
    x, y = problem.features[: problem.rows].astype(np.float64), problem.labels[: problem.rows]
    logits = x @ fit.weight.T + fit.bias
    logits -= logits.max(axis=1, keepdims=True)
    loss = np.log(np.exp(logits).sum(axis=1)) - logits[np.arange(len(y)), y]
    return float(loss.mean() + fit.l2 / 2 * np.sum((fit.weight * x.std(axis=0)) ** 2))


def accuracy(problem: Problem, fit: Fit) -> float:
    logits = problem.features[problem.rows :] @ fit.weight.T + fit.bias
    return float(np.mean(logits.argmax(axis=1) == problem.labels[problem.rows :]))


def print_table(problem: Problem, contestants: dict[str, list[Fit]]) -> None:
    print("| Fit | L2 | Seconds | Objective | Test accuracy |\n| --- | --- | --- | --- | --- |")
    for name, fits in contestants.items():
        times, fit = [one.seconds for one in fits], fits[0]
        spread = f" ({min(times):.2f} to {max(times):.2f})" if len(times) > 1 else ""
        value = "" if "tuned" in name else f"{objective(problem, fit):.7f}"
        print(f"| {name} | {fit.l2:.3g} | {median(times):.2f}{spread} | {value} | {accuracy(problem, fit):.2%} |")


def race(problem: Problem, driver: str, threads: int, rounds: int) -> None:
    """Both get the L2 that vit22 finds best."""
    tuned = fit_vit22(driver, problem, 0, threads)
    ours, theirs = [], []
    for number in range(1, rounds + 1):
        ours.append(fit_vit22(driver, problem, tuned.l2, threads))
        theirs.append(fit_sklearn(problem, tuned.l2, threads))
        print(
            f"round {number}: vit22 {ours[-1].seconds:.2f} s, scikit-learn {theirs[-1].seconds:.2f} s", file=sys.stderr
        )
    print_table(problem, {"scikit-learn": theirs, "vit22": ours, "vit22, tuned and calibrated": [tuned]})
    ratio = median(other.seconds / own.seconds for own, other in zip(ours, theirs, strict=True))
    print(f"\nOne fit in vit22 is {ratio:.2f} times as fast.")
    if not objective(problem, ours[0]) <= objective(problem, theirs[0]) * (1 + 1e-6):
        raise SystemExit("vit22 stopped at a worse objective, so the times do not compare")


def load_problem(paths: list[str]) -> Problem:
    train, train_labels, test, test_labels = (np.load(path) for path in paths)
    labels = np.unique(np.concatenate([train_labels, test_labels]), return_inverse=True)[1]
    return Problem(np.concatenate([train, test]).astype(np.float32), labels.astype(np.int64), len(train))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--driver", default="build/probe_driver")
    parser.add_argument("--rows", type=int, default=50000)
    parser.add_argument("--width", type=int, default=768)
    parser.add_argument("--classes", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--threads", type=int, default=cpu_count(), help="for both")
    parser.add_argument(
        "--features",
        nargs=4,
        metavar=("TRAIN", "TRAIN_LABELS", "TEST", "TEST_LABELS"),
        help=".npy files, on which both tune their own L2, in place of the race",
    )
    arguments = parser.parse_args()
    if (
        min(arguments.rounds, arguments.threads, arguments.width) < 1
        or not 3 <= arguments.classes <= arguments.rows / 5
    ):
        parser.error("sizes must be positive, with at least 3 classes and 5 rows for each")
    if not Path(arguments.driver).is_file():
        parser.error(f"{arguments.driver} is missing: run make, then cmake --build build --target probe_driver")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    driver, threads = arguments.driver, arguments.threads
    if arguments.features:
        problem = load_problem(arguments.features)
    else:
        problem = make_problem(arguments.rows, arguments.rows // 5, arguments.width, arguments.classes)
    print(
        f"{problem.rows:,} rows of {problem.features.shape[1]} float32 features, {problem.classes} classes, "
        f"{threads} threads. scikit-learn {sklearn.__version__} (lbfgs).\n"
    )
    if arguments.features:
        ours, theirs = fit_vit22(driver, problem, 0, threads), fit_sklearn(problem, 0, threads)
        print_table(problem, {"scikit-learn, tuned": [theirs], "vit22, tuned": [ours]})
    else:
        race(problem, driver, threads, arguments.rounds)


if __name__ == "__main__":
    main()
