"""Checkpoints as their own libraries save and run them, and the same through the vit22 program."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import timm
import torch
import transformers
from reference import ROOT
from timm.models._hub import save_for_hf

BUILD = Path(os.environ.get("VIT22_BUILD", ROOT / "build"))


def vit22(*arguments):
    done = subprocess.run([BUILD / "vit22", *map(str, arguments)], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def embed(model, paths, folder, *options):
    vit22("embed", "-m", model, *paths, "-o", folder / "features.npy", "--force", "--threads", 1, *options)
    return torch.from_numpy(np.load(folder / "features.npy"))


def predict(model, paths, *options):
    """The logits, and each image's label."""
    output = vit22("predict", "-m", model, *paths, "--json", "--logits", "--threads", 1, *options)
    lines = [json.loads(line) for line in output.splitlines()]
    return torch.tensor([line["logits"] for line in lines]), [line["label"] for line in lines]


def randomise(model):
    """Zero biases and unit gains would hide faults. The stem is faint, so that the norms' epsilon shows."""
    torch.manual_seed(0)
    for name, value in model.named_parameters():
        noise = torch.randn(value.shape)
        if name.endswith(("gamma", "lambda1")) or (value.ndim == 1 and name.endswith("weight")):
            noise = 1 + 0.3 * noise
        elif value.ndim > 1 and name.endswith("weight") and "position" not in name:
            noise /= value[0].numel() ** 0.5
        else:
            noise *= 0.3
        faint = any(part in name for part in ("embed", "_token"))
        value.data = noise * (0.005 if faint else 1)
    return model.eval()


def transformers_outputs(model, pixels):
    """What `embed` and `predict` should give: "pooled", "tokens" (with any before the patches) or "logits"."""
    name = type(model).__name__
    options = {} if name.startswith("Dinov2") else {"interpolate_pos_encoding": True}
    with torch.no_grad():
        if name.endswith("ForImageClassification"):
            return {"logits": model(pixel_values=pixels, **options).logits}
        tower = getattr(model, "vision_model", model)
        out = tower(pixel_values=pixels, **options)
        tokens = out.last_hidden_state
        if name.startswith("CLIP"):
            project = getattr(model, "visual_projection", torch.nn.Identity())
            return {"pooled": project(out.pooler_output), "tokens": tower.post_layernorm(tokens)}
        if name.startswith("Siglip"):
            return {"pooled": out.pooler_output if tower.use_head else tokens.mean(dim=1), "tokens": tokens}
        return {"pooled": tokens[:, 0], "tokens": tokens}


def save_transformers(folder, model_class, config, processor, **saving):
    model_class = getattr(transformers, model_class)
    model = randomise(model_class(model_class.config_class(**config)))
    model.save_pretrained(folder, **saving)
    processor.save_pretrained(folder)
    return model


def save_timm(folder, name, arguments, recipe, config=None):
    """Saves it, and returns it as timm reads it back."""
    model = randomise(timm.create_model(name, pretrained_cfg_overlay=recipe, **arguments))
    save_for_hf(model, folder, model_config=config, model_args=arguments, safe_serialization=True)
    return timm.create_model(f"local-dir:{folder}", pretrained=True).eval()


def timm_outputs(model, images, size):
    transform = timm.data.create_transform(**timm.data.resolve_data_config({"img_size": size}, model=model))
    model.set_input_size(img_size=(size, size))
    with torch.no_grad():
        tokens = model.forward_features(torch.stack([transform(image) for image in images]))
        outputs = {"pooled": model.forward_head(tokens, pre_logits=True)}
        return outputs | ({"logits": model.forward_head(tokens)} if model.num_classes else {})
