"""Whole training steps in PyTorch, of the same model as vit22's, built by timm."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import timm
import torch
from timm.layers import RmsNorm
from timm.models.vision_transformer import ParallelScalingBlock, VisionTransformer

VERSION = f"PyTorch {torch.__version__}, timm {timm.__version__}"


def build_model(info: dict[str, Any]) -> Any:
    """The preset that `vit22 info --arch NAME --json` describes."""
    model = VisionTransformer(
        img_size=info["image_size"],
        patch_size=info["patch"],
        in_chans=info["channels"],
        num_classes=info["classes"],
        embed_dim=info["width"],
        depth=info["depth"],
        num_heads=info["heads"],
        mlp_ratio=info["mlp_width"] / info["width"],
        block_fn=partial(ParallelScalingBlock, fuse_out_proj=True),
        norm_layer=partial(RmsNorm, eps=1e-6),
        act_layer=partial(torch.nn.GELU, approximate="tanh"),
        qk_norm=True,
        qkv_bias=False,
        class_token=False,
        global_pool="map",
    )
    parameters = sum(tensor.numel() for tensor in model.parameters())
    if parameters != info["parameters"]:
        raise SystemExit(f"the models differ: timm's has {parameters} parameters and vit22's has {info['parameters']}")
    return model


def prepare(threads: int, way: str, description: str, batch: str) -> Callable[[], None]:
    """`way` is "eager" or "compiled"."""
    torch.set_num_threads(threads)
    torch.manual_seed(0)
    info, images = json.loads(description), int(batch)
    model = build_model(info).train()
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)
    pixels = torch.rand(images, info["channels"], info["image_size"], info["image_size"]) * 2 - 1
    forward = torch.compile(model, dynamic=False) if way == "compiled" else model

    def step() -> None:
        labels = torch.randint(info["classes"], (images,))  # new ones, so that gradients never dwindle
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(forward(pixels), labels).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
        optimizer.step()

    return step
