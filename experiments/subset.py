"""Small parts of Fashion-MNIST, as folders of PNG files."""

import gzip
from pathlib import Path

import lab
import numpy as np
from numpy.typing import NDArray
from PIL import Image

CLASSES = 10


def read_idx(name: str, header: int) -> NDArray[np.uint8]:
    path = Path(lab.DATA) / name
    content = path.read_bytes() if path.exists() else gzip.decompress(path.with_suffix(".gz").read_bytes())
    return np.frombuffer(content, np.uint8, offset=header)


def write(folder: Path, source: str, first: int, count: int) -> None:
    """Images `first` to `first + count` of each class, from the files whose names start with `source`."""
    labels = read_idx(f"{source}-labels-idx1-ubyte", 8)
    images = read_idx(f"{source}-images-idx3-ubyte", 16).reshape(-1, 28, 28)
    for label in range(CLASSES):
        (folder / str(label)).mkdir(parents=True, exist_ok=True)
        for index in np.flatnonzero(labels == label)[first : first + count]:
            Image.fromarray(images[index]).save(folder / str(label) / f"{index}.png")
