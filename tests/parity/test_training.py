"""Ten optimiser steps against PyTorch's, with accumulation, clipping, decay and a schedule."""

import math

import pytest
import torch
from reference import BACKENDS, assert_agrees, logits_of, loss_of, random_batch, random_model, run_library

STEPS, BATCH = 10, 5
COMMON = {"steps": STEPS, "batch": BATCH, "micro_batch": 2, "warmup": 3, "cooldown": 2, "drop_path": 0}
COMMON |= {"weight_decay": 0.3, "head_weight_decay": 3.0, "independent_decay": "off", "layer_decay": 1}
COMMON |= {"head_lr_factor": 1}

# Adam divides a gradient by its own size plus epsilon. Where the true gradient is zero, as a key bias's is, float32
# leaves noise near 1e-8, which a smaller epsilon would blow up to a whole step.
ADAMW = {"optimizer": "adamw", "lr": 3e-3, "beta1": 0.9, "beta2": 0.95, "adam_eps": 1e-4}
SGD = {"optimizer": "sgd", "lr": 0.02, "momentum": 0.9}
FINE_TUNING = {"layer_decay": 0.7, "head_lr_factor": 4, "train_blocks": 1}
PRETRAINED = {"block": "sequential", "pool": "token", "layer_scale": "on", "swiglu": "on", "registers": 2}
RECIPES = {
    "fine-tuning": ADAMW | FINE_TUNING | {"schedule": "cosine", "loss": "softmax", "smoothing": 0.0, "clip_grad": 1.0},
    "adamw": ADAMW | {"schedule": "cosine", "loss": "softmax", "smoothing": 0.1, "clip_grad": 6.0},
    "adamw-sigmoid": ADAMW | {"schedule": "rsqrt", "loss": "sigmoid", "smoothing": 0.0, "clip_grad": 1.0},
    "sgd": SGD | {"schedule": "linear", "loss": "softmax", "smoothing": 0.0, "clip_grad": 6.0},
}


def rate_at(step, recipe):
    warmup, cooldown = recipe["warmup"], recipe["cooldown"]
    progress = max(0, step - 1 - warmup) / (STEPS - warmup)
    shapes = {
        "cosine": (1 + math.cos(math.pi * progress)) / 2,
        "rsqrt": max(1, step / warmup) ** -0.5,
        "linear": 1 - progress,
    }
    return recipe["lr"] * min(1, step / warmup) * min(1, (STEPS - step + 1) / cooldown) * shapes[recipe["schedule"]]


def decay_of(name, parameter, recipe):
    if parameter.ndim not in (2, 4):
        return 0.0
    return recipe["head_weight_decay" if name.startswith("head.") else "weight_decay"]


def layers_above(name, depth):
    """0 for what follows the blocks, 1 for the last block, and so on down to the stem."""
    if name.startswith("blocks."):
        return depth - int(name.split(".")[1])
    return 0 if name.startswith(("norm.", "attn_pool.", "head.")) else depth + 1


class DecoupledSGD(torch.optim.SGD):
    """PyTorch's SGD adds decay to the gradient. Here it shrinks the weights, as in AdamW."""

    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            for parameter in group["params"]:
                parameter.mul_(1 - group["lr"] * group["decay"])
        super().step()


def optimizer_for(model, recipe):
    key = "weight_decay" if recipe["optimizer"] == "adamw" else "decay"
    groups = []
    for name, value in model.named_parameters():
        above = layers_above(name, len(model.blocks))
        value.requires_grad_(above <= recipe.get("train_blocks", math.inf))
        share = recipe["layer_decay"] ** above * (recipe["head_lr_factor"] if name.startswith("head.") else 1)
        groups.append({"params": [value], key: decay_of(name, value, recipe), "share": share})
    if recipe["optimizer"] == "adamw":
        return torch.optim.AdamW(groups, betas=(recipe["beta1"], recipe["beta2"]), eps=recipe["adam_eps"])
    return DecoupledSGD(groups, momentum=recipe["momentum"])


def train(model, batches, recipe):
    optimizer, log = optimizer_for(model, recipe), []
    for pixels, targets in zip(batches["pixels"].split(BATCH), batches["targets"].split(BATCH), strict=True):
        rate = rate_at(len(log) + 1, recipe)
        for group in optimizer.param_groups:
            group["lr"] = rate * group["share"]
        optimizer.zero_grad()
        loss = loss_of(logits_of(model, pixels), targets, recipe["loss"], recipe["smoothing"])
        loss.backward()
        norm = torch.nn.utils.clip_grad_norm_(model.parameters(), recipe["clip_grad"])
        optimizer.step()
        log.append({"loss": loss.item(), "lr": rate, "grad_norm": norm.item()})
    return log


@pytest.fixture(scope="module", params=RECIPES)
def run(request, tmp_path_factory):
    folder, recipe = tmp_path_factory.mktemp(request.param), COMMON | RECIPES[request.param]
    model = random_model(folder / "model.safetensors", PRETRAINED if request.param == "fine-tuning" else {})
    batches = random_batch(model, STEPS * BATCH)
    start = {name: value.clone() for name, value in model.state_dict().items()}
    return request.param, folder, recipe, batches, start, train(model, batches, recipe), model.state_dict()


@pytest.mark.parametrize("backend", BACKENDS)
def test_ten_steps_track_pytorch(run, backend):
    name, folder, recipe, batches, start, log, end = run
    assert any(line["grad_norm"] > recipe["clip_grad"] for line in log), "clipping must come into play"

    lines, weights, _ = run_library("train", backend, folder, batches, **recipe)
    for step, (got, want) in enumerate(zip(lines, log, strict=True), start=1):
        for key, value in want.items():
            assert_agrees(got[key], value, "ten steps: log", backend, f"{name}, {key} at step {step}", floor=0)
    for key, value in end.items():
        assert_agrees(weights[key], value, "ten steps: weights", backend, f"{name}, {key}")
        # Weights are mostly their starting values, so the distance moved is the sharper test. Its floor is ten
        # float32 roundings of a weight, with room to spare.
        moved = weights[key].double() - start[key]
        assert_agrees(moved, value - start[key], "ten steps: movement", backend, f"{name}, {key}", 1e-3, 1e-5)
