"""Inference in PyTorch, with its fused attention."""

import warnings
from collections.abc import Callable
from typing import Any

import torch
import torch._inductor.config
import transformers
from photos import model_input, squares

from peers.public_model import load

VERSION = f"PyTorch {torch.__version__} with transformers {transformers.__version__}"


def quantise(net: Any) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that this interface is moving to another package
        by_channel = {torch.nn.Linear: torch.ao.quantization.per_channel_dynamic_qconfig}
        return torch.ao.quantization.quantize_dynamic(net, by_channel, inplace=True)


def prepare(threads: int, way: str, model: str, size: str, batch: str) -> Callable[[], Any]:
    """`way` is "eager", "compiled" or "int8"."""
    torch.set_num_threads(threads)
    pixels = torch.from_numpy(model_input(model, squares(int(size))[: int(batch)]))
    net = load(model, int(size))
    if way == "compiled":
        torch._inductor.config.freezing = True  # folds and packs the weights
        net = torch.compile(net, dynamic=False)
    if way == "int8":
        net = quantise(net)

    def answer() -> Any:
        with torch.inference_mode():
            return net(pixels).numpy()

    return answer
