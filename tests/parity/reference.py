"""The two sides of each comparison: timm in double precision, and the library through model_driver."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from safetensors import safe_open
from safetensors.torch import load_file, save_file

ROOT = Path(__file__).resolve().parents[2]
DRIVER = Path(os.environ.get("VIT22_BUILD", ROOT / "build")) / "tests/parity/model_driver"
BACKENDS = ["ref", "scalar", "avx2", "avx512", "neon"]
SMALL = {"width": 48, "depth": 2, "heads": 2, "mlp_width": 100, "patch": 4, "image_size": 28, "classes": 7}

TOLERANCE = 1e-4  # of a tensor's largest value
FLOOR = 1e-6  # some true gradients, such as a key bias's, are zero

worst_errors = {}  # (quantity, back end): (error as a share of the largest value, where)


def documented_loader():
    """The function that the manual gives its readers."""
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/model-file.md").read_text(encoding="utf-8"), re.DOTALL)
    names = {}
    exec(code, names)
    return names["load_vit22"]


load_vit22 = documented_loader()


def drive(*arguments, **options):
    settings = [f"{name}={value}" for name, value in options.items()]
    done = subprocess.run([DRIVER, *arguments, *settings], capture_output=True, text=True, timeout=600, check=False)
    if done.returncode == 77:
        pytest.skip(done.stderr.strip())
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def metadata_of(path):
    with safe_open(path, "pt") as file:
        return file.metadata()


def random_like(name, value):
    """Zero biases and unit gains would hide faults, so nothing keeps its first value."""
    if re.search(r"norm(\d|_pre)?\.weight|\.gamma", name):
        return 1 + 0.3 * torch.randn_like(value)
    if name.endswith(".weight"):
        return torch.randn_like(value) / value[0].numel() ** 0.5
    return 0.3 * torch.randn_like(value)


def random_model(path, options):
    """Has the library save a model, and saves it again from Python with random values. Returns it as timm's."""
    torch.manual_seed(0)
    drive("new", path, **(SMALL | options))
    save_file({name: random_like(name, value) for name, value in load_file(path).items()}, path, metadata_of(path))
    return load_vit22(path).double()


def random_batch(model, images):
    """Pixels with a non-zero mean, channels last, and mixed targets: label, other label, weight of the first."""
    pixels = 0.5 + torch.randn(images, *model.patch_embed.img_size, model.in_chans)
    labels = torch.randint(model.num_classes, (images, 2)).float()
    return {"pixels": pixels, "targets": torch.cat([labels, torch.rand(images, 1)], dim=1)}


def logits_of(model, pixels):
    return model(pixels.permute(0, 3, 1, 2).double())


def loss_of(logits, targets, loss="softmax", smoothing=0.0):
    classes = logits.shape[1]
    label, other = (F.one_hot(targets[:, i].long(), classes) for i in (0, 1))
    weight = targets[:, 2:].double()
    mixed = weight * label + (1 - weight) * other
    if loss == "softmax":
        return F.cross_entropy(logits, mixed, label_smoothing=smoothing)
    smoothed = (1 - smoothing) * mixed + smoothing / classes
    return F.binary_cross_entropy_with_logits(logits, smoothed, reduction="sum") / len(logits)


def run_library(command, backend, folder, batch, /, **options):
    """Runs folder/model.safetensors. Returns the printed lines, the final weights and the last gradients."""
    paths = [folder / f"{name}.safetensors" for name in ("model", "batch", backend)]
    save_file(batch, paths[1])
    lines = drive(command, backend, *paths, **options)
    tensors = load_file(paths[2])
    weights = {name: value for name, value in tensors.items() if not name.startswith("optimizer.")}
    return lines, weights, {name.removeprefix("optimizer.grad."): tensors[name] for name in tensors.keys() - weights}


def assert_agrees(got, want, quantity, backend, where, tolerance=TOLERANCE, floor=FLOOR):
    want = torch.as_tensor(want, dtype=torch.float64).detach()
    error = (torch.as_tensor(got, dtype=torch.float64).reshape(want.shape) - want).abs().max().item()
    largest = want.abs().max().item()
    assert error <= tolerance * largest + floor, f"{where}: off by {error:.3g}, where the largest is {largest:.3g}"
    if largest > floor:
        worst_errors[quantity, backend] = max(worst_errors.get((quantity, backend), (0, "")), (error / largest, where))
