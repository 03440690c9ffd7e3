"""The gradients of facebook/dinov2-small under a new classifier, against transformers in double precision."""

import json

import torch
import transformers
from origins import vit22
from PIL import Image
from reference import assert_agrees, loss_of, metadata_of, run_library
from safetensors.torch import load_file, save_file
from test_public_weights import PHOTOS, download

NAME, CLASSES = "facebook/dinov2-small", 10


def by_timm_name(model, head, positions):
    """Each of the library's tensors, as the list of transformers' that are stacked in it."""
    modules = {"patch_embed.proj": [model.embeddings.patch_embeddings.projection], "norm": [model.layernorm]}
    modules["head"] = [head]
    tensors = {"cls_token": [model.embeddings.cls_token], "pos_embed": [positions]}
    for index, layer in enumerate(model.encoder.layer):
        block, attention = f"blocks.{index}", layer.attention.attention
        modules[f"{block}.attn.qkv"] = [attention.query, attention.key, attention.value]
        modules[f"{block}.attn.proj"] = [layer.attention.output.dense]
        modules |= {f"{block}.{name}": [layer.get_submodule(name)] for name in ("norm1", "norm2", "mlp.fc1", "mlp.fc2")}
        tensors[f"{block}.ls1.gamma"] = [layer.layer_scale1.lambda1]
        tensors[f"{block}.ls2.gamma"] = [layer.layer_scale2.lambda1]
    for kind in ("weight", "bias"):
        tensors |= {f"{name}.{kind}": [getattr(part, kind) for part in parts] for name, parts in modules.items()}
    return tensors


def save_with_head(folder, head, path):
    vit22("convert", "-m", folder, "-o", path)
    card = json.loads(metadata_of(path)["vit22"]) | {"classes": [str(index) for index in range(CLASSES)]}
    weights = load_file(path) | {f"head.{name}": value for name, value in head.state_dict().items()}
    save_file(weights, path, {"vit22": json.dumps(card)})


def test_every_gradient_of_dinov2_small_agrees_with_pytorch(tmp_path):
    folder = download(NAME)
    torch.manual_seed(0)
    model = transformers.Dinov2Model.from_pretrained(folder).eval().double()
    head = torch.nn.Linear(model.config.hidden_size, CLASSES)
    save_with_head(folder, head, tmp_path / "model.safetensors")

    processor = transformers.AutoImageProcessor.from_pretrained(folder)
    pixels = processor([Image.open(path).convert("RGB") for path in PHOTOS[:2]], return_tensors="pt").pixel_values
    batch = {"pixels": pixels.permute(0, 2, 3, 1).contiguous(), "targets": torch.tensor([[3.0, 3, 1], [7, 7, 1]])}

    # The library trains the positions at the size in use, so their gradient is taken after the interpolation.
    size = pixels.shape[-1]
    tokens = torch.empty(1, 1 + (size // model.config.patch_size) ** 2, model.config.hidden_size)
    positions = model.embeddings.interpolate_pos_encoding(tokens, size, size).detach().requires_grad_()
    model.embeddings.interpolate_pos_encoding = lambda *_: positions
    logits = head.double()(model(pixels.double()).pooler_output)
    loss_of(logits, batch["targets"]).backward()

    isa = json.loads(vit22("info", "--json"))["isa"]
    (printed,), _, gradients = run_library("gradients", isa, tmp_path, batch, batch=2)
    assert_agrees(printed["logits"], logits, "dinov2 logits", isa, NAME)
    wanted = by_timm_name(model, head, positions)
    assert gradients.keys() == wanted.keys()
    for name, parts in wanted.items():
        want = torch.cat([part.grad for part in parts])
        assert_agrees(gradients[name], want, "dinov2 gradients", isa, name, tolerance=1e-3, floor=0)
