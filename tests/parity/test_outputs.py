"""Other programs read what embed and predict write: NumPy the array, Python the list and the CSV, Pillow the PNG."""

import csv
import io
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

NAMES = ["1 plain.png", '2 "a\\\r\n\x85\u2028b.png', "3,\u732b.png"]


def vit22(*arguments, status=0):
    program = Path(os.environ["VIT22_BUILD"]) / "vit22"
    result = subprocess.run([program, *arguments, "--threads=1"], capture_output=True, check=False)
    assert result.returncode == status, result.stderr
    return result.stdout.decode()


@pytest.fixture(name="model")
def model_beside_photos(tmp_path):
    random = np.random.default_rng(0)
    for label in ["a", "b"]:
        (tmp_path / "photos" / label).mkdir(parents=True)
        for name in NAMES:
            Image.fromarray(random.integers(0, 256, (9, 12, 3), dtype=np.uint8)).save(
                tmp_path / "photos" / label / name
            )
    vit22("train", tmp_path / "photos", "-o", tmp_path / "run", "--image-size=12", "--depth=1", "--steps=2")
    return tmp_path / "run"


@pytest.mark.parametrize(("features", "shape"), [("pooled", (64,)), ("avg", (64,)), ("tokens", (3, 3, 64))])
def test_each_line_names_the_file_of_its_row(tmp_path, model, features, shape):
    folder, flags = tmp_path / "photos/a", ["-m", model, "--features", features, "--force"]
    vit22("embed", tmp_path / "absent.png", folder, "-o", tmp_path / "x.npy", *flags, status=4)
    rows = np.load(tmp_path / "x.npy", mmap_mode="r")
    assert (rows.shape, rows.dtype) == ((len(NAMES), *shape), np.float32)
    lines = (tmp_path / "x.paths.txt").read_text(encoding="utf-8").splitlines()
    paths = [json.loads(line) if line.startswith('"') else line for line in lines]
    assert paths == [str(folder / name) for name in NAMES]
    for path, row in zip(paths, rows, strict=True):
        vit22("embed", path, "-o", tmp_path / "one.npy", *flags)
        assert np.array_equal(np.load(tmp_path / "one.npy")[0], row)


def test_an_array_of_no_rows_loads(tmp_path, model):
    vit22("embed", "-m", model, tmp_path / "absent.png", "-o", tmp_path / "x.npy", status=4)
    assert np.load(tmp_path / "x.npy").shape == (0, 64)


def test_csv_holds_what_json_holds(tmp_path, model):
    command = ["predict", "-m", model, tmp_path / "photos", "absent.png", "--heat-map", tmp_path / "maps", "--force"]
    rows = list(csv.DictReader(io.StringIO(vit22(*command, "--csv", status=4), newline=""), strict=True))
    lines = [json.loads(line) for line in vit22(*command, "--json", status=4).splitlines()]
    assert len(rows) == 2 * len(NAMES) + 1
    for row, line in zip(rows, lines, strict=True):
        assert list(row) == ["path", "label", "probability", "heat_map", "error"]
        for key, cell in row.items():
            assert cell == str(line.get(key, "")).replace("\x85\u2028", "??")
        if "heat_map" in line:
            assert np.asarray(Image.open(line["heat_map"])).shape == (228, 228, 3)
