"""Public checkpoints against transformers, from image file to output, on scikit-learn's two photographs.

VIT22_CHECKPOINTS names other repositories to check, and VIT22_PHOTOS a folder of more JPEG and PNG files.
"""

import os
from pathlib import Path

import pytest
import sklearn
import torch
import transformers
from huggingface_hub import snapshot_download
from origins import embed, predict, transformers_outputs, vit22
from PIL import Image
from reference import assert_agrees
from safetensors.torch import load_file

CHECKPOINTS = os.environ.get("VIT22_CHECKPOINTS", "google/vit-base-patch16-224 facebook/dinov2-small").split()
FOLDERS = [Path(sklearn.__file__).parent / "datasets/images", *map(Path, os.environ.get("VIT22_PHOTOS", "").split())]
PHOTOS = sorted(path for folder in FOLDERS for path in folder.iterdir() if path.suffix in (".jpg", ".png"))


def download(name):
    files = ["config.json", "preprocessor_config.json", "model.safetensors"]
    try:
        folder = snapshot_download(name, allow_patterns=files)
    except Exception as error:  # the client's errors share no narrower class
        pytest.skip(f"{name} cannot be downloaded: {error}")
    # With the hub down, the client may return whatever part of the model is in its cache.
    if missing := [file for file in files if not Path(folder, file).is_file()]:
        pytest.skip(f"{name} cannot be downloaded whole: it lacks {', '.join(missing)}")
    return folder


@pytest.mark.parametrize("name", CHECKPOINTS)
def test_public_weights(name, tmp_path):
    folder = download(name)
    model_class = getattr(transformers, transformers.AutoConfig.from_pretrained(folder).architectures[0])
    model = model_class.from_pretrained(folder).eval()
    images = [Image.open(path).convert("RGB") for path in PHOTOS]

    def origin(backend):
        processor = transformers.AutoImageProcessor.from_pretrained(folder, backend=backend)
        outputs = transformers_outputs(model, processor(images, return_tensors="pt").pixel_values)
        return outputs.get("logits", outputs.get("pooled"))

    # torchvision, the default, rounds some pixels the other way; Pillow's are identical to the library's.
    usual, identical = origin("torchvision"), origin("pil")
    if model_class.__name__.endswith("ForImageClassification"):
        got, labels = predict(folder, PHOTOS)
        assert labels == [model.config.id2label[i] for i in usual.argmax(dim=1).tolist()]
    else:
        got = embed(folder, PHOTOS, tmp_path)
    cosine = torch.cosine_similarity(got.double(), usual.double()).min().item()
    print(f"{name}: {len(PHOTOS)} photos, lowest cosine {cosine:.7f}")
    assert cosine >= 0.9999
    assert_agrees(got, identical, name.split("/")[1][:21], "", name, tolerance=1e-3)


@pytest.mark.parametrize("name", CHECKPOINTS)
def test_int8_follows_fp32(name, tmp_path):
    folder, saved = download(name), tmp_path / "int8.safetensors"
    exact, rounded = (embed(folder, PHOTOS, tmp_path, "--precision", precision) for precision in ("fp32", "int8"))
    cosines = torch.cosine_similarity(exact.double(), rounded.double())
    print(f"{name}: {len(PHOTOS)} photos, int8's mean cosine {cosines.mean():.5f}, lowest {cosines.min():.5f}")
    assert cosines.mean() >= 0.998 and cosines.min() >= 0.99 and not torch.equal(exact, rounded)

    vit22("convert", "-m", folder, "--dtype", "int8", "-o", saved)
    assert torch.equal(embed(saved, PHOTOS, tmp_path), rounded)
    tensors = load_file(saved)
    weight, scale = tensors["blocks.0.attn.qkv.weight"], tensors["blocks.0.attn.qkv.weight_scale"]
    assert weight.dtype == torch.int8 and scale.shape == weight.shape[:1]
    longest = weight.float().unflatten(1, (-1, 32)).norm(dim=2).amax(dim=1)
    assert (longest <= 224).all() and ((longest > 215) | (weight.abs().amax(dim=1) == 127)).all()
