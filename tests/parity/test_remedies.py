"""Muon and QK-Clip over ten steps, against their definitions written out in PyTorch on timm's tensors."""

import pytest
import torch
from reference import BACKENDS, SMALL, assert_agrees, logits_of, loss_of, random_batch, random_model, run_library

STEPS, BATCH, LIMIT = 10, 4, 2.0
WIDTH, MLP, HEADS, DEPTH = (SMALL[key] for key in ("width", "mlp_width", "heads", "depth"))
RECIPE = {"steps": STEPS, "batch": BATCH, "micro_batch": 3, "lr": 3e-3, "schedule": "constant", "warmup": 0}
RECIPE |= {"weight_decay": 0.3, "head_weight_decay": 0.3, "adam_eps": 1e-4, "clip_grad": 1.0, "momentum": 0.95}

PLAIN = {"qk_norm": "off", "qkv_bias": "on"}
CLASSIC = {"block": "sequential", "norm": "layer", "norm_bias": "on", "qkv_bias": "on"}
CASES = {  # architecture, optimiser, QK-Clip's limit
    "muon": ({}, "muon", 0),
    "muon-sequential": (CLASSIC, "muon", 0),
    "clip": (PLAIN, "adamw", LIMIT),
    "clip-sequential-muon": (CLASSIC | PLAIN, "muon", LIMIT),
    "clip-with-norm": ({}, "adamw", LIMIT),
    "clip-with-biased-norm": (CLASSIC, "adamw", LIMIT),
}


def logical_matrices(name, tensor):
    if name.endswith("in_proj.weight"):
        return tensor.split([MLP, WIDTH, WIDTH, WIDTH])
    if name.endswith("out_proj.weight"):
        return tensor.split([WIDTH, MLP], dim=1)
    return tensor.split(WIDTH) if name.endswith("qkv.weight") else [tensor]


def newton_schulz(x):
    x = x / x.norm()
    for _ in range(5):
        a = x @ x.T
        x = 3.4445 * x + (-4.7750 * a + 2.0315 * a @ a) @ x
    return x


def muon_step(matrices, momenta):
    for name, weight in matrices.items():
        momenta[name] = RECIPE["momentum"] * momenta.get(name, 0) + weight.grad
        nesterov = weight.grad + RECIPE["momentum"] * momenta[name]
        weight.mul_(1 - RECIPE["lr"] * RECIPE["weight_decay"])
        for part, direction in zip(logical_matrices(name, weight), logical_matrices(name, nesterov), strict=True):
            part.sub_(RECIPE["lr"] * 0.2 * max(part.shape) ** 0.5 * newton_schulz(direction))


def clip_block(block, largest):
    """`largest` has each head's largest logit. Returns how many heads were over the limit."""
    factors = (LIMIT / largest.clamp(min=LIMIT)).sqrt()
    attention = getattr(block, "attn", block)
    norms = [*attention.q_norm.parameters(), *attention.k_norm.parameters()]
    for parameter in norms:
        parameter.mul_(factors.min())
    if not norms:
        for parameter in (attention.qkv if hasattr(attention, "qkv") else block.in_proj).parameters():
            parameter[-3 * WIDTH : -WIDTH].view(2, HEADS, -1).mul_(factors[:, None])
    return int((factors < 1).sum())


def train(model, batches, optimizer, limit, monkeypatch):
    largest, momenta, clipped = [], {}, 0

    def attention(q, k, v, **_):
        logits = q @ k.transpose(-2, -1) / q.shape[-1] ** 0.5
        largest.append(logits.detach().amax((0, 2, 3)))
        return logits.softmax(-1) @ v

    monkeypatch.setattr(torch.nn.functional, "scaled_dot_product_attention", attention)
    named = dict(model.named_parameters())
    matrices = {n: p for n, p in named.items() if optimizer == "muon" and n.startswith("blocks.") and p.ndim == 2}
    groups = [
        {"params": [p], "weight_decay": RECIPE["weight_decay"] if p.ndim in (2, 4) else 0}
        for n, p in named.items()
        if n not in matrices
    ]
    adamw = torch.optim.AdamW(groups, RECIPE["lr"], (0.9, 0.95), RECIPE["adam_eps"])
    for pixels, targets in zip(batches["pixels"].split(BATCH), batches["targets"].split(BATCH), strict=True):
        largest.clear()
        model.zero_grad()
        loss_of(logits_of(model, pixels), targets).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), RECIPE["clip_grad"])
        with torch.no_grad():
            adamw.step()
            muon_step(matrices, momenta)
            if limit:
                clipped += sum(map(clip_block, model.blocks, largest[:DEPTH]))
    assert not limit or 0 < clipped < STEPS * DEPTH * HEADS, "some heads must be clipped, and some not"


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("case", CASES)
def test_ten_steps_follow_the_definitions(case, backend, tmp_path, monkeypatch):
    architecture, optimizer, limit = CASES[case]
    model = random_model(tmp_path / "model.safetensors", architecture)
    batches = random_batch(model, STEPS * BATCH)
    _, weights, _ = run_library("train", backend, tmp_path, batches, **RECIPE, optimizer=optimizer, qk_clip=limit)

    start = {name: value.clone() for name, value in model.state_dict().items()}
    train(model, batches, optimizer, limit, monkeypatch)
    for name, value in model.state_dict().items():
        assert_agrees(weights[name], value, "remedies: weights", backend, f"{case}, {name}")
        moved = weights[name].double() - start[name]
        assert_agrees(moved, value - start[name], "remedies: movement", backend, f"{case}, {name}", 1e-3, 1e-5)
