"""int8 against fp32 on real weights: features of real photos, and a probe on part of Fashion-MNIST."""

import gzip
import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
from models import PUBLIC, TITLES, checkpoint
from numpy.typing import NDArray
from photos import originals
from PIL import Image
from probe import Problem, fit_vit22
from setting import Setting
from tables import print_table, verdict

FASHION_MNIST = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
MEAN_COSINE, LOWEST_COSINE, POINTS = 0.998, 0.99, 0.5


def agreement(setting: Setting, model: str) -> list[object]:
    with tempfile.TemporaryDirectory() as data:
        for number, path in enumerate(originals()):  # eval wants class folders, though it reads no labels here
            Path(data, f"part-{number % 2}").mkdir(exist_ok=True)
            shutil.copy(path, Path(data, f"part-{number % 2}"))
        result = setting.vit22("eval", data, "--agreement", model=checkpoint(model))
    mean, lowest = result["mean_cosine"], result["lowest_cosine"]
    targets = verdict(f"{MEAN_COSINE}", mean >= MEAN_COSINE), verdict(f"{LOWEST_COSINE}", lowest >= LOWEST_COSINE)
    return [TITLES[model], result["compared"], f"{mean:.5f}", targets[0], f"{lowest:.5f}", targets[1]]


def read_idx(name: str, header: int) -> NDArray[np.uint8]:
    path = FASHION_MNIST / name
    content = path.read_bytes() if path.exists() else gzip.decompress(path.with_suffix(".gz").read_bytes())
    return np.frombuffer(content, np.uint8, offset=header)


def save_images(folder: Path, count: int) -> NDArray[np.int64]:
    """Saves the first images of the training split and then of the test split, numbered, and returns their labels."""
    splits = ("train", "t10k")
    images = [read_idx(f"{split}-images-idx3-ubyte", 16).reshape(-1, 28, 28)[:count] for split in splits]
    folder.mkdir()
    for number, image in enumerate(np.concatenate(images)):
        Image.fromarray(image).save(folder / f"{number:06}.png")
    return np.concatenate([read_idx(f"{split}-labels-idx1-ubyte", 8)[:count] for split in splits]).astype(np.int64)


def probe_answers(
    setting: Setting, model: str, precision: str, images: Path, labels: NDArray[np.int64]
) -> NDArray[np.int64]:
    """The test images' classes, by a probe that is fitted and run in one precision."""
    output, rows = images.with_name(f"{precision}.npy"), setting.probe_images
    setting.vit22("embed", images, "-o", output, model=checkpoint(model), precision=precision)
    features = np.load(output)
    fit = fit_vit22(str(setting.build / "probe_driver"), Problem(features, labels, rows), 0, setting.threads)
    return np.asarray((features[rows:] @ fit.weight.T + fit.bias).argmax(axis=1))


def probe(setting: Setting, model: str) -> list[object]:
    with tempfile.TemporaryDirectory() as scratch:
        images = Path(scratch, "images")
        labels = save_images(images, setting.probe_images)
        exact, rounded = (probe_answers(setting, model, precision, images, labels) for precision in ("fp32", "int8"))
    truth = labels[setting.probe_images :]
    was_right, is_right = exact == truth, rounded == truth
    lost, won = int(np.sum(was_right & ~is_right)), int(np.sum(is_right & ~was_right))
    target = verdict(f"within {POINTS} points", 100 * abs(lost - won) <= POINTS * len(truth))
    scores = [f"{was_right.mean():.2%}", f"{is_right.mean():.2%}"]
    return [TITLES[model], setting.probe_images, len(truth), *scores, np.sum(exact != rounded), lost, won, target]


def run(setting: Setting) -> None:
    print_table(
        "Model | Photos | Mean cosine to fp32 | Target | Lowest | Target",
        [agreement(setting, model) for model in setting.chosen(PUBLIC)],
    )
    print_table(
        "Model | Fitted on | Scored on | fp32 accuracy | int8 | Answers changed | Became wrong | Became right | Target",
        [probe(setting, model) for model in setting.chosen(["dinov2-s"])],
    )
