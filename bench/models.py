"""The models that are timed, and where the peers' forms of them are kept."""

import os
import shutil
from collections.abc import Callable
from functools import cache
from pathlib import Path

PRESETS = {"micro": 128, "tiny": 16, "small": 16, "base": 8}  # and the batch that each is trained at
PUBLIC = {"vit-b": "google/vit-base-patch16-224", "dinov2-s": "facebook/dinov2-small"}
TITLES = {"vit-b": "ViT-B/16", "dinov2-s": "DINOv2-S"} | {preset: f"`{preset}`" for preset in PRESETS}
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "vit22", "bench")


@cache
def checkpoint(model: str) -> Path:
    """A public model's folder, which is downloaded unless it is whole in the cache."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    for name in ("config.json", "preprocessor_config.json", "model.safetensors"):
        path = try_to_load_from_cache(PUBLIC[model], name)
        if not isinstance(path, str):
            path = hf_hub_download(PUBLIC[model], name)
    return Path(path).parent


def cached(name: str, make: Callable[[Path], object]) -> Path:
    """A folder that `make` fills the first time. An interrupted one is never taken for whole."""
    folder, partial = CACHE / name, CACHE / f"{name}.partial"
    if not folder.is_dir():
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        make(partial)
        partial.rename(folder)
    return folder
