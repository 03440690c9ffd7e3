"""Every figure of `eval` and `calibrate`, against scikit-learn, SciPy and NumPy on the logits that `predict` prints."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from scipy.optimize import minimize_scalar
from scipy.special import softmax
from scipy.stats import binomtest
from sklearn import metrics
from sklearn.calibration import calibration_curve

PROGRAM = Path(os.environ.get("VIT22_BUILD", Path(__file__).resolve().parents[2] / "build")) / "vit22"
IMAGES, WIDTH = 500, 16
TOLERANCE = 1e-9  # both sides work in double precision from the same float logits


def vit22(*arguments):
    done = subprocess.run([PROGRAM, *map(str, arguments), "--json"], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def random_classifier(path, classes, random):
    shape = ["--width", WIDTH, "--depth", 1, "--mlp-width", 32, "--patch", 4, "--image-size", 8]
    vit22("convert", "--arch", "micro", *shape, "--classes", classes, "-o", path)
    with safe_open(path, "np") as file:
        metadata = file.metadata()
    tensors = load_file(path)
    tensors["head.weight"] = random.normal(size=(classes, WIDTH)).astype(np.float32)
    save_file(tensors, path, metadata)


class Case:
    """A model that is too sure of itself, on images whose labels are drawn from its logits over 2.5."""

    def __init__(self, folder, classes):
        random = np.random.default_rng(classes)
        self.classes, self.data = np.arange(classes), folder / "data"
        self.plain, self.calibrated = folder / "plain.safetensors", folder / "calibrated.safetensors"
        random_classifier(self.plain, classes, random)
        paths = [folder / f"{i}.png" for i in range(IMAGES)]
        for path in paths:
            blocks = random.integers(0, 256, (2, 2, 3), dtype=np.uint8)
            Image.fromarray(blocks).resize((8, 8), Image.Resampling.NEAREST).save(path)
        rows = vit22("predict", "-m", self.plain, *paths, "--logits", "--threads", 1)
        self.logits = np.array([row["logits"] for row in rows], np.float32).astype(np.float64)
        self.labels = np.array([random.choice(classes, p=p) for p in softmax(self.logits / 2.5, axis=1)])
        for path, label in zip(paths, self.labels, strict=True):
            (self.data / str(label)).mkdir(parents=True, exist_ok=True)
            path.rename(self.data / str(label) / path.name)
        # Images of a class that the model lacks must change no figure.
        (self.data / "1x").mkdir()
        for i in range(3):
            Image.new("RGB", (8, 8), (i, 0, 0)).save(self.data / "1x" / f"{i}.png")
        (self.fit,) = vit22("calibrate", "-m", self.plain, self.data, "-o", self.calibrated, "--batch", 7)

    def scores(self, *options):
        return vit22("eval", "-m", self.calibrated, self.data, "--threads", 1, *options)[0]

    def probabilities(self, temperature):
        return softmax(self.logits / temperature, axis=1)

    def log_loss(self, temperature):
        return metrics.log_loss(self.labels, self.probabilities(temperature), labels=self.classes)


# With more classes than features, `calibrate` keeps the features and not the logits.
@pytest.fixture(scope="module", params=[7, 40])
def case(request, tmp_path_factory):
    return Case(tmp_path_factory.mktemp("calibration"), request.param)


def assert_close(got, want):
    assert abs(got - want) <= TOLERANCE, (got, want)


def test_temperature_is_scipys(case):
    best = minimize_scalar(case.log_loss, bounds=(1, 10), method="bounded", options={"xatol": 1e-9})
    assert 2 < best.x < 3
    assert abs(case.fit["temperature"] / best.x - 1) <= 1e-6
    assert case.fit["count"] == IMAGES
    assert_close(case.fit["nll"], best.fun)
    assert_close(case.fit["uncalibrated_nll"], case.log_loss(1))


@pytest.mark.filterwarnings("ignore:y_pred contains classes not in y_true")
def test_accuracies(case):
    scores, guesses = case.scores(), case.logits.argmax(axis=1)
    interval = binomtest(int((guesses == case.labels).sum()), IMAGES).proportion_ci(method="wilson")
    assert (scores["count"], scores["skipped"]) == (IMAGES, 3)
    assert_close(scores["accuracy"], metrics.accuracy_score(case.labels, guesses))
    assert_close(scores["accuracy_low"], interval.low)
    assert_close(scores["accuracy_high"], interval.high)
    assert_close(scores["balanced_accuracy"], metrics.balanced_accuracy_score(case.labels, guesses))
    top5 = metrics.top_k_accuracy_score(case.labels, case.logits, k=5, labels=case.classes)
    assert_close(scores["top5_accuracy"], top5)


def test_each_class(case):
    rows, guesses, present = case.scores()["per_class"], case.logits.argmax(axis=1), np.unique(case.labels)
    wanted = metrics.precision_recall_fscore_support(case.labels, guesses, labels=present, zero_division=np.nan)
    for key, values in zip(["precision", "recall", "f1", "count"], wanted, strict=True):
        np.testing.assert_allclose(np.array([row[key] for row in rows], float), values, rtol=0, atol=TOLERANCE)
    mistakes = metrics.confusion_matrix(case.labels, guesses, labels=case.classes)
    np.fill_diagonal(mistakes, 0)
    confusions = [(str(row.argmax()), row.max()) if row.any() else (None, None) for row in mistakes[present]]
    assert [(row["taken_for"], row["times"]) for row in rows] == confusions


def test_log_loss_and_brier_score(case):
    scores = case.scores()
    for prefix, temperature in [("", case.fit["temperature"]), ("uncalibrated_", 1)]:
        brier = metrics.brier_score_loss(case.labels, case.probabilities(temperature), labels=case.classes)
        assert_close(scores[prefix + "nll"], case.log_loss(temperature))
        assert_close(scores[prefix + "brier"], brier)


@pytest.mark.parametrize("bins", [1, 10, 15])
@pytest.mark.parametrize(("binning", "strategy"), [("width", "uniform"), ("mass", "quantile")])
def test_calibration_error(case, binning, strategy, bins):
    scores = case.scores("--bins", bins, "--binning", binning)
    right = case.logits.argmax(axis=1) == case.labels
    for key, temperature in [("ece", case.fit["temperature"]), ("uncalibrated_ece", 1)]:
        confidence = case.probabilities(temperature).max(axis=1)
        accuracies, confidences = calibration_curve(right, confidence, n_bins=bins, strategy=strategy)
        steps = np.linspace(0, 1, bins + 1)
        counts, _ = np.histogram(confidence, steps if binning == "width" else np.quantile(confidence, steps))
        assert_close(scores[key], np.average(abs(accuracies - confidences), weights=counts[counts > 0]))
