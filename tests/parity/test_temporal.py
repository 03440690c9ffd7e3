"""The temporal transformer against the same one built from timm's parts, in double precision."""

import json

import pytest
import torch
from reference import (
    BACKENDS,
    SMALL,
    assert_agrees,
    drive,
    load_vit22,
    loss_of,
    metadata_of,
    random_like,
    run_library,
)
from safetensors.torch import load_file, save_file

CLIPS, FRAMES, FEATURES = 3, 9, 20
PREFIX = "temporal."
SWITCHES = {"paper": {}, "classic": {"block": "sequential", "norm": "layer", "norm_bias": "on", "pool": "token"}}


def random_weights(path, **options):
    drive("new", path, **options)
    weights = {name: random_like(name, value) for name, value in load_file(path).items()}
    save_file(weights, path, metadata_of(path))
    return weights, json.loads(metadata_of(path)["vit22"])


def write_video_model(folder, switches):
    """Joins two image models as the manual lays the file out. Returns the second, with a linear layer for its stem."""
    torch.manual_seed(0)
    encoder, card = random_weights(folder / "encoder", **(SMALL | {"width": FEATURES, "classes": 0}))
    _, body_card = random_weights(folder / "body", **(SMALL | switches | {"image_size": 12}))  # nine patches
    model = load_vit22(folder / "body")
    model.patch_embed = torch.nn.Sequential()
    model.patch_embed.add_module("proj", torch.nn.Linear(FEATURES, SMALL["width"]))
    card |= {"frames": FRAMES, "temporal": body_card["architecture"], "classes": body_card["classes"]}
    tensors = encoder | {PREFIX + name: value.contiguous() for name, value in model.state_dict().items()}
    save_file(tensors, folder / "model.safetensors", {"vit22": json.dumps(card)})
    return model.double(), encoder


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("name", SWITCHES)
def test_logits_and_every_gradient_agree_with_pytorch(name, backend, tmp_path):
    model, encoder = write_video_model(tmp_path, SWITCHES[name])
    targets = torch.tensor([[0, 1, 0.3], [6, 6, 1], [2, 4, 0.9]])
    batch = {"pixels": 0.5 + torch.randn(CLIPS, FRAMES, FEATURES), "targets": targets}
    (printed,), weights, gradients = run_library("gradients", backend, tmp_path, batch, batch=CLIPS)
    logits = model(batch["pixels"].double())
    loss_of(logits, targets).backward()

    assert_agrees(printed["logits"], logits, "temporal logits", backend, name)
    assert_agrees(printed["inference_logits"], logits, "temporal logits", backend, name)
    assert gradients.keys() == {PREFIX + key for key, _ in model.named_parameters()}
    for key, parameter in model.named_parameters():
        assert_agrees(gradients[PREFIX + key], parameter.grad, "temporal gradients", backend, f"{name}, {key}")
    assert all(torch.equal(weights[key], value) for key, value in encoder.items())
