"""Writing a public model as an ONNX file whose batch is free."""

import warnings
from pathlib import Path
from typing import Any

import torch
import transformers

from peers.public_model import load


class FusedAttention(torch.autograd.Function):  # type: ignore[misc]
    """ONNX Runtime's own operator, over [batch, tokens, width]. Tracing needs only the shape of its result."""

    @staticmethod
    def forward(_context: Any, query: Any, _key: Any, _value: Any, _heads: int) -> Any:
        return query.clone()

    @staticmethod
    def symbolic(graph: Any, query: Any, key: Any, value: Any, heads: int) -> Any:
        return graph.op("com.microsoft::MultiHeadAttention", query, key, value, num_heads_i=heads).setType(query.type())


def fused_attention(module: Any, query: Any, key: Any, value: Any, *_: Any, **__: Any) -> tuple[Any, None]:
    heads, width = module.config.num_attention_heads, module.config.hidden_size
    tokens = int(query.shape[2])
    flat = [part.transpose(1, 2).reshape(-1, tokens, width) for part in (query, key, value)]
    return FusedAttention.apply(*flat, heads).reshape(-1, tokens, heads, width // heads), None


def export(model: str, size: int, fused: bool, path: Path) -> None:
    transformers.AttentionInterface.register("onnxruntime", fused_attention)
    net = load(model, size, "onnxruntime" if fused else "sdpa")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that the trace holds for this image size alone
        torch.onnx.export(
            net,
            (torch.zeros(2, 3, size, size),),
            str(path),
            dynamo=False,
            opset_version=20,
            input_names=["pixels"],
            dynamic_axes={"pixels": {0: "batch"}},
        )
