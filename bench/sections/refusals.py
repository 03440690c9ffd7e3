"""How soon an input past a limit is refused, under a cap on memory."""

import json
import os
import struct
import tempfile
from pathlib import Path

from setting import Setting
from tables import megabytes, print_table, verdict
from whole_runs import SIDE, SMALL_MODEL, Run, attempt, complete, grey_png

CAP, SECONDS = 10**9, 1


def save(path: Path, start: bytes, size: int = 0) -> Path:
    """With a hole after `start`, if that is needed to reach `size`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(start)
    os.truncate(path, max(size, len(start)))
    return path


def safetensors(header: bytes) -> bytes:
    return struct.pack("<Q", len(header)) + header


def refusals(setting: Setting, scratch: Path) -> dict[str, Run]:
    for label in range(2):
        photo = save(scratch / f"data/{label}/1.png", grey_png(bytes([label]) * SIDE * SIDE))
    data, model = scratch / "data", scratch / "run"
    complete(setting, "train", data, "-o", model, *SMALL_MODEL, "--steps", 1)

    def as_image(start: bytes, size: int = 0) -> Run:
        return attempt(setting, "predict", "-m", model, save(scratch / "image", start, size), cap=CAP)

    def as_model(start: bytes, size: int = 0) -> Run:
        return attempt(setting, "predict", "-m", save(scratch / "m.safetensors", start, size), photo, cap=CAP)

    def as_config(start: bytes, size: int = 0) -> Run:
        config = save(scratch / "config.json", start, size)
        return attempt(setting, "train", data, "-o", scratch / "other", "--config", config, cap=CAP)

    def as_manifest(start: bytes, size: int = 0) -> Run:
        return attempt(setting, "check", save(scratch / "list.csv", b"path,label\n" + start, size), cap=CAP)

    tensors = {str(number): {"dtype": "F32", "shape": [0], "data_offsets": [0, 0]} for number in range(100_001)}
    paths = save(scratch / "paths", b"a.png\n", 2 * CAP)
    return {
        "A PNG that claims 10 gigapixels": as_image(grey_png(bytes(SIDE * SIDE), 100_000)),
        "An image file of 2 GB": as_image(photo.read_bytes(), 2 * CAP),
        "A safetensors header of 2 GB": as_model(struct.pack("<Q", 2 * CAP) + b"{", 3 * CAP),
        "A header nested a million deep": as_model(safetensors(b'{"a":' + b"[" * 10**6)),
        "A header of 15 million values": as_model(safetensors(b'{"a":[' + b"0," * 15_000_000 + b"0]}")),
        "100,001 tensors": as_model(safetensors(json.dumps(tensors).encode())),
        "A config of 2 GB": as_config(b"{", 2 * CAP),
        "A manifest of 5 GB": as_manifest(b"a.png,cat\n", 5 * CAP),
        "A row of 16 million commas": as_manifest(b"a.png,cat" + b"," * 16_000_000 + b"x\n"),
        "A cell of 20 MB": as_manifest(b"a.png," + b"x" * 20_000_000),
        "A range of a billion shards": attempt(setting, "check", scratch / "s-{0..999999999}.tar", cap=CAP),
        "A file of 2 GB as stdin": attempt(setting, "predict", "-m", model, "-", cap=CAP, stdin=paths),
    }


def run(setting: Setting) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        runs = refusals(setting, Path(scratch))
    rows = []
    for title, one in runs.items():
        if one.status == 0 or "limit" not in one.message:
            raise RuntimeError(f"{title}: expected a refusal that names the limit, found '{one.message}'")
        target = verdict(f"under {SECONDS}", one.seconds < SECONDS)
        rows.append([title, f"{one.seconds:.2f}", megabytes(one.peak_bytes), target])
    print_table("Input | Seconds | Peak MB | Target", rows, f"The address space is capped at {megabytes(CAP)} MB.")
