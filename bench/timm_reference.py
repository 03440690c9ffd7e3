"""PyTorch's side of the benchmark: whole eager training steps of the same model, built by timm."""

import time
from functools import partial
from typing import Any

import timm
import torch
from timm.layers import RmsNorm
from timm.models.vision_transformer import ParallelScalingBlock, VisionTransformer

VERSIONS = f"PyTorch {torch.__version__}, timm {timm.__version__}"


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


class Trainer:
    def __init__(self, info: dict[str, Any], batch: int, threads: int) -> None:
        torch.set_num_threads(threads)
        torch.manual_seed(0)
        self.model = build_model(info).train()
        self.optimizer = torch.optim.AdamW(self.model.parameters(), lr=1e-4, fused=True)
        self.pixels = torch.rand(batch, info["channels"], info["image_size"], info["image_size"]) * 2 - 1
        self.labels = torch.randint(info["classes"], (batch,))

    def step(self) -> None:
        self.optimizer.zero_grad()
        torch.nn.functional.cross_entropy(self.model(self.pixels), self.labels).backward()
        torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
        self.optimizer.step()

    def images_per_s(self, steps: int) -> float:
        """Times `steps` steps after one that warms up, as `vit22 bench` does."""
        self.step()
        start = time.perf_counter()
        for _ in range(steps):
            self.step()
        return steps * len(self.labels) / (time.perf_counter() - start)
