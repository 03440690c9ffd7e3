"""Logits, gradients and attention statistics against timm, and the model file in timm's hands."""

import json

import pytest
import timm
import torch
from reference import (
    BACKENDS,
    SMALL,
    assert_agrees,
    drive,
    load_vit22,
    logits_of,
    loss_of,
    metadata_of,
    random_batch,
    random_model,
    run_library,
)
from safetensors.torch import load_file, save_file

IMAGES = 3
CLASSIC = {"block": "sequential", "norm": "layer", "norm_bias": "on", "qkv_bias": "on", "qk_norm": "off"}
DINO = CLASSIC | {"pool": "token", "gelu": "erf", "layer_scale": "on"}
REGISTERS = {"registers": 4, "patch_positions_only": "on"}
ARCHITECTURES = {
    "paper": {},
    "micro": {"width": 64, "depth": 4, "mlp_width": 256, "channels": 1, "classes": 10},
    "no-qk-norm": {"qk_norm": "off"},
    "qkv-bias": {"qkv_bias": "on"},
    "no-mlp-bias": {"mlp_bias": "off"},
    "layer-norm": {"norm": "layer"},
    "layer-norm-with-bias": {"norm": "layer", "norm_bias": "on"},
    "large-epsilon": {"norm_epsilon": 0.1},
    "erf-gelu": {"gelu": "erf"},
    "sigmoid-gelu": {"gelu": "sigmoid"},
    "class-token": {"pool": "token"},
    "average": {"pool": "avg"},
    "sequential": {"block": "sequential"},
    "sequential-qkv-bias-only": {"block": "sequential", "qkv_bias": "on", "mlp_bias": "off"},
    "classic-197-tokens": CLASSIC | {"pool": "token", "gelu": "erf", "patch": 2},
    "head-size-104-257-tokens": {"width": 104, "heads": 1, "depth": 1, "pool": "token", "image_size": 32, "patch": 2},
    "head-size-5-unused-pixels": {"width": 15, "heads": 3, "mlp_width": 31, "image_size": 23, "patch": 7},
    "one-token": {"image_size": 4},
    "padded-rows": {"width": 256, "heads": 4, "mlp_width": 256, "depth": 1, "image_size": 32, "patch": 16},
    "dinov2": DINO,
    "dinov2-registers-swiglu": DINO | REGISTERS | {"swiglu": "on"},
    "dinov2-classifier": DINO | REGISTERS | {"pool": "both"},
    "clip": CLASSIC | {"pool": "token", "gelu": "sigmoid", "pre_norm": "on", "projection": 20},
    "siglip-average": CLASSIC | {"pool": "avg", "last_norm": "before"},
    "pwee": CLASSIC | REGISTERS | {"block": "parallel", "pool": "avg", "layer_scale": "on", "registers": 1},
    "xp": {"pool": "token", "pre_norm": "on", "patch_positions_only": "on"},
    "attention-pool-without-registers": {"registers": 2, "spare_class_token": "on"},
    "attention-pool-of-all-then-norm": {"registers": 2, "pool_all_tokens": "on", "last_norm": "after"},
    "average-without-class-token": {"pool": "avg", "spare_class_token": "on", "projection": 60},
    "average-of-all": {"pool": "avg", "spare_class_token": "on", "pool_all_tokens": "on"},
    "class-token-then-norm": {"pool": "token", "last_norm": "after", "registers": 1},
    "no-last-norm": {"pool": "token", "last_norm": "none"},
    "swiglu-and-attention-pool": {"block": "sequential", "swiglu": "on"},
}


def test_timm_is_new_enough_to_be_the_reference():
    assert tuple(int(part) for part in timm.__version__.split(".")[:3]) >= (1, 0, 25)


def compare(model, batch, backend, folder, name, loss="softmax", smoothing=0.0):
    options = {"batch": IMAGES, "loss": loss, "smoothing": smoothing}
    (printed,), _, gradients = run_library("gradients", backend, folder, batch, **options)
    model.zero_grad()
    logits = logits_of(model, batch["pixels"])
    value = loss_of(logits, batch["targets"], loss, smoothing)
    value.backward()

    assert_agrees(printed["logits"], logits, "logits", backend, name)
    if "drop_path" not in batch:
        assert_agrees(printed["inference_logits"], logits, "logits", backend, f"{name}, inference")
    assert_agrees(printed["loss"], value, "loss", backend, name)
    assert gradients.keys() == dict(model.named_parameters()).keys()
    for key, parameter in model.named_parameters():
        assert_agrees(gradients[key], parameter.grad, "gradients", backend, f"{name}, {key}")
    return printed


@pytest.fixture(scope="module", params=ARCHITECTURES)
def case(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    model = random_model(folder / "model.safetensors", ARCHITECTURES[request.param])
    return request.param, folder, model, random_batch(model, IMAGES)


@pytest.mark.parametrize("backend", BACKENDS)
def test_logits_and_every_gradient_agree_with_timm(case, backend):
    name, folder, model, batch = case
    compare(model, batch, backend, folder, name)


@pytest.mark.parametrize("backend", BACKENDS)
def test_features_and_attention_maps_agree_with_timm(case, backend, monkeypatch):
    name, folder, model, batch = case
    (printed,), _, _ = run_library("gradients", backend, folder, batch, batch=IMAGES)
    layers = []

    def attention(q, k, v, **_):
        layers.append((q @ k.transpose(-2, -1) / q.shape[-1] ** 0.5).softmax(-1))
        return layers[-1] @ v

    monkeypatch.setattr(torch.nn.functional, "scaled_dot_product_attention", attention)
    tokens = model.forward_features(batch["pixels"].permute(0, 3, 1, 2).double())
    pooled, patches = model.forward_head(tokens, pre_logits=True), model.patch_embed.num_patches
    weights = layers[-1].mean(1)[..., -patches:]  # [images, queries, patches]
    pooled_queries = weights if model.pool_include_prefix else weights[:, -patches:]
    shares = pooled_queries.mean(1) if model.global_pool == "avg" else weights[:, 0]

    for kind, want in {"pooled": pooled, "avg": tokens[:, -patches:].mean(1), "tokens": tokens[:, -patches:]}.items():
        assert_agrees(printed[kind], want, "features", backend, f"{name}, {kind}")
    assert_agrees(printed["attention"], shares, "attention maps", backend, name)


@pytest.mark.parametrize("loss", ["softmax", "sigmoid"])
def test_each_smoothed_loss_agrees_with_pytorch(tmp_path, loss):
    model = random_model(tmp_path / "model.safetensors", {})
    compare(model, random_batch(model, IMAGES), "ref", tmp_path, loss, loss=loss, smoothing=0.2)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("block", ["parallel", "sequential"])
@pytest.mark.parametrize("layer_scale", ["off", "on"])
def test_drop_path_scales_the_same_branches_as_timm(tmp_path, block, layer_scale, backend):
    model = random_model(tmp_path / "model.safetensors", {"block": block, "layer_scale": layer_scale})
    branches = [module for name, module in model.named_modules() if "drop_path" in name]
    scales = torch.tensor([[1.25, 0, 1.25], [0, 2, 2], [1.5, 1.5, 0], [0, 4, 0]])[: len(branches)]
    for module, scale in zip(branches, scales, strict=True):
        module.register_forward_hook(lambda _module, _inputs, out, scale=scale: out * scale[:, None, None])
    batch = random_batch(model, IMAGES) | {"drop_path": scales}
    compare(model, batch, backend, tmp_path, f"{block} drop-path")


def watch_attention(monkeypatch, soft_cap, depth):
    """Replaces PyTorch's attention by its definition, capped in the blocks. Returns the list of each layer's heads."""
    layers = []

    def attention(q, k, v, **_):
        logits = q @ k.transpose(-2, -1) / q.shape[-1] ** 0.5  # [images, heads, queries, keys]
        capped = soft_cap * torch.tanh(logits / soft_cap) if soft_cap and len(layers) < depth else logits
        weights = capped.softmax(-1)
        entropy = torch.special.entr(weights).sum(-1).mean((0, 2))
        layers.append(torch.stack([logits.abs().amax((0, 2, 3)), logits.amax((0, 2, 3)), entropy], dim=1))
        return weights @ v

    monkeypatch.setattr(torch.nn.functional, "scaled_dot_product_attention", attention)
    return layers


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(("qk_norm", "soft_cap"), [("on", 0), ("off", 0), ("off", 1.5)])
def test_attention_statistics_and_the_soft_cap_follow_their_definitions(
    tmp_path, monkeypatch, qk_norm, soft_cap, backend
):
    path = tmp_path / "model.safetensors"
    model = random_model(path, {"qk_norm": qk_norm})
    card = json.loads(metadata_of(path)["vit22"])
    card["architecture"]["soft_cap"] = soft_cap
    save_file({name: value.float() for name, value in model.state_dict().items()}, path, {"vit22": json.dumps(card)})
    batch, name = random_batch(model, IMAGES), f"qk-norm {qk_norm}, cap {soft_cap}"

    layers = watch_attention(monkeypatch, soft_cap, SMALL["depth"])
    printed = compare(model, batch, backend, tmp_path, name)
    assert len(layers) == SMALL["depth"] + 1
    for index, (got, want) in enumerate(zip(printed["heads"], torch.cat(layers), strict=True)):
        assert_agrees(got, want, "attention statistics", backend, f"{name}, head {index}")


def test_a_saved_model_and_a_checkpoint_load_strictly_in_timm(tmp_path):
    path = tmp_path / "model.safetensors"
    drive("new", path, **SMALL)
    model = load_vit22(path)
    run_library("gradients", "ref", tmp_path, random_batch(model, 1), batch=1)
    saved = load_file(path)
    for loaded in (model, load_vit22(tmp_path / "ref.safetensors")):
        assert loaded.state_dict().keys() == saved.keys()
        assert all(torch.equal(value, saved[name]) for name, value in loaded.state_dict().items())


@pytest.mark.parametrize("options", [{"soft_cap": 50}, {"norm_bias": "on"}, {"qkv_bias": "on", "mlp_bias": "off"}])
def test_the_documented_loader_refuses_what_timm_cannot_express(tmp_path, options):
    drive("new", tmp_path / "model.safetensors", **(SMALL | options))
    with pytest.raises((ValueError, RuntimeError), match=r"soft cap|Unexpected key"):
        load_vit22(tmp_path / "model.safetensors")


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_a_model_saved_again_in_half_precision_loads_with_those_values(tmp_path, dtype):
    path = tmp_path / "model.safetensors"
    model = random_model(path, {})
    rounded = {name: value.to(dtype) for name, value in model.state_dict().items()}
    save_file(rounded, path, metadata_of(path))
    _, weights, _ = run_library("gradients", "ref", tmp_path, random_batch(model, 1), batch=1)
    assert all(torch.equal(weights[name], value.float()) for name, value in rounded.items())
