"""Real photos, from those that scikit-image, scikit-learn and Matplotlib install, and inputs made of them."""

import json
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
from models import cached, checkpoint
from numpy.typing import NDArray
from PIL import Image, ImageOps

SOURCES = {
    ("scikit-image", "skimage/data"): "astronaut.png chelsea.png coffee.png rocket.jpg motorcycle_left.png "
    "hubble_deep_field.jpg ihc.png retina.jpg camera.png coins.png brick.png grass.png gravel.png moon.png",
    ("scikit-learn", "sklearn/datasets/images"): "china.jpg flower.jpg",
    ("matplotlib", "matplotlib/mpl-data/sample_data"): "grace_hopper.jpg",
}


def originals() -> list[Path]:
    return [
        Path(str(distribution(package).locate_file(folder)), name)
        for (package, folder), names in SOURCES.items()
        for name in names.split()
    ]


def squares(size: int) -> list[Path]:
    """The photos at a model's own size, so that every library is given the same pixels."""

    def save(folder: Path) -> None:
        for number, path in enumerate(originals()):
            ImageOps.fit(Image.open(path).convert("RGB"), (size, size)).save(folder / f"{number:02}.png")

    return sorted(cached(f"photos-{size}", save).iterdir())


def model_input(model: str, paths: list[Path]) -> NDArray[np.float32]:
    """[images, 3, size, size]"""
    recipe = json.loads((checkpoint(model) / "preprocessor_config.json").read_text())
    pixels = (np.stack([np.asarray(Image.open(path)) for path in paths]) / 255 - recipe["image_mean"]) / recipe[
        "image_std"
    ]
    return np.ascontiguousarray(pixels.transpose(0, 3, 1, 2), np.float32)


def save_jpegs(folder: Path, count: int, classes: int) -> float:
    """Fills class folders with 500x375 crops under a camera's grain, and returns their mean size in bytes."""
    rng = np.random.default_rng(0)
    photos = [photo for photo in map(Image.open, originals()) if photo.mode == "RGB"]
    for number in range(count):
        photo = photos[number % len(photos)]
        crop = ImageOps.fit(photo, (500, 375), bleed=rng.uniform(0, 0.15), centering=(rng.random(), rng.random()))
        grainy = np.clip(np.asarray(crop) + rng.normal(0, 4, (375, 500, 3)), 0, 255).astype(np.uint8)
        path = folder / str(number % classes) / f"{number}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(grainy).save(path, quality=95)
    return sum(path.stat().st_size for path in folder.glob("*/*.jpg")) / count


def cosines(a: NDArray[np.floating], b: NDArray[np.floating]) -> NDArray[np.float64]:
    """Of each pair of rows."""
    return np.asarray((a * b).sum(axis=1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1), np.float64)
