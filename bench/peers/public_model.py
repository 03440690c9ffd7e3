"""A public model in transformers, from pixels to its logits or, for an encoder, its pooled features."""

from typing import Any

import torch
import transformers
from models import checkpoint

transformers.logging.disable_progress_bar()


class Answering(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, inner: Any) -> None:
        super().__init__()
        self.inner = inner

    def forward(self, pixels: Any) -> Any:
        outputs = self.inner(pixels)
        return outputs.logits if "logits" in outputs else outputs.pooler_output


def resample_positions_once(embeddings: Any, size: int) -> None:
    """DINOv2 would otherwise do it for every batch."""
    tokens = torch.empty(1, 1 + (size // embeddings.patch_size) ** 2, embeddings.config.hidden_size)
    positions = embeddings.interpolate_pos_encoding(tokens, size, size)
    embeddings.position_embeddings = torch.nn.Parameter(positions.detach(), requires_grad=False)
    embeddings.interpolate_pos_encoding = lambda *_: embeddings.position_embeddings


def load(model: str, size: int, attention: str = "sdpa") -> Any:
    folder = checkpoint(model)
    kind = getattr(transformers, transformers.AutoConfig.from_pretrained(folder).architectures[0])
    inner = kind.from_pretrained(folder, attn_implementation=attention).requires_grad_(False)
    if inner.config.model_type == "dinov2":
        resample_positions_once(inner.embeddings, size)
    return Answering(inner).eval()
