"""Randomised checkpoints of every family, saved by the origin's own library, from image file to output.

The origins resize with Pillow here, whose bytes the library reproduces, so both sides see identical pixels.
"""

import json
import subprocess

import numpy as np
import pytest
import timm
import torch
import transformers
from origins import BUILD, embed, predict, save_timm, save_transformers, timm_outputs, transformers_outputs, vit22
from PIL import Image
from reference import assert_agrees
from timm.models import deit, vision_transformer

TOLERANCE = 1e-5  # of the largest value: close enough to tell the forms of GELU apart
NATIVE, SMALLER, LARGER = 28, 14, 42  # with patches of 4, the last two leave pixels unused
SIZES = {"hidden_size": 48, "num_hidden_layers": 2, "num_attention_heads": 3, "image_size": NATIVE, "patch_size": 4}
TOWER = SIZES | {"intermediate_size": 80}
TEXT = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
NAMES = ["ant", "bee", "cat", "dog", "eel"]
LABELS = {"id2label": dict(enumerate(NAMES))}
DINO = SIZES | {"image_size": 52}  # as the public ones, stored for larger images than its processor makes

TRANSFORMERS = {
    "vit": ("ViTModel", TOWER),
    "vit classifier": ("ViTForImageClassification", TOWER | LABELS),
    "vit switches": ("ViTModel", TOWER | {"qkv_bias": False, "hidden_act": "gelu_new", "layer_norm_eps": 1e-5}),
    "dinov2": ("Dinov2Model", DINO),
    "dinov2 swiglu": ("Dinov2Model", SIZES | {"use_swiglu_ffn": True, "mlp_ratio": 5}),
    "dinov2 classifier": ("Dinov2ForImageClassification", DINO | LABELS),
    "registers": ("Dinov2WithRegistersModel", DINO),
    "registers classifier": ("Dinov2WithRegistersForImageClassification", SIZES | LABELS | {"num_register_tokens": 2}),
    "siglip": ("SiglipModel", {"vision_config": TOWER, "text_config": TEXT}),
    "siglip tower": ("SiglipVisionModel", TOWER),
    "siglip without pool": ("SiglipVisionModel", TOWER | {"vision_use_head": False}),
    "siglip classifier": ("SiglipForImageClassification", {"vision_config": TOWER, "text_config": TEXT} | LABELS),
    "clip": ("CLIPModel", {"vision_config": TOWER, "text_config": TEXT, "projection_dim": 20}),
    "clip tower": ("CLIPVisionModel", TOWER | {"hidden_act": "gelu"}),
    "clip projected": ("CLIPVisionModelWithProjection", TOWER | {"projection_dim": 20}),
    "clip classifier": ("CLIPForImageClassification", {"vision_config": TOWER, "text_config": TEXT} | LABELS),
}

# The head count, activation and epsilon stay the name's.
TIMM_SIZES = {"embed_dim": 48, "depth": 2, "patch_size": 4}
TIMM = {
    "vit_tiny_patch16_224": {},
    "vit_base_patch16_224_miil": {},
    "deit_small_patch16_224": {},
    "deit3_base_patch16_224": {},
    "flexivit_small": {},
    "eva_large_patch14_196": {},
    "vit_base_patch32_clip_224": {},
    "vit_base_patch32_clip_quickgelu_224": {},
    "vit_small_patch14_dinov2": {"num_classes": 0},
    "vit_giant_patch14_reg4_dinov2": {"num_classes": 0},
    "vit_base_patch16_gap_224": {},
    "vit_medium_patch16_gap_256": {},
    "vit_medium_patch16_reg4_gap_256": {},
    "vit_so150m2_patch16_reg1_gap_256": {"num_heads": 2},
    "vit_so150m_patch16_reg4_map_256": {"num_heads": 2},
    "vit_pwee_patch16_reg1_gap_256": {},
    "vit_base_patch16_xp_224": {},
    "vit_base_patch16_siglip_224": {"num_classes": 0},
    "vit_so400m_patch16_siglip_256": {},
    "vit_base_patch32_siglip_gap_256": {},
    "vit_intern300m_patch14_448": {"dynamic_img_size": False},
    "vit_small_patch16_224": {"global_pool": "avg", "pool_include_prefix": True, "act_layer": "gelu_tanh"},
    "vit_base_patch16_224": {"norm_layer": "rmsnorm", "qk_norm": True, "proj_bias": False, "fc_norm": True},
}


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """Noise, in shapes that leave odd numbers of pixels beside a crop."""
    folder, random = tmp_path_factory.mktemp("photos"), np.random.default_rng(0)
    paths = [folder / f"{i}.png" for i in range(3)]
    for path, shape in zip(paths, [(64, 70), (91, 60), (20, 33)], strict=True):
        Image.fromarray(random.integers(40, 256, (*shape, 3), dtype=np.uint8)).save(path)
    return paths


def processor_for(model_class, size):
    square, cropping = {"height": size, "width": size}, {"shortest_edge": size * 8 // 7}
    if model_class.startswith("Dinov2"):
        return transformers.BitImageProcessorPil(size=cropping, crop_size=square, image_mean=[0.4, 0.5, 0.3])
    if model_class.startswith("CLIP"):
        return transformers.CLIPImageProcessorPil(size={"shortest_edge": size}, crop_size=square)
    if model_class.startswith("Siglip"):
        return transformers.SiglipImageProcessorPil(size=square)
    return transformers.ViTImageProcessorPil(size=square)


def pixels_of(processor, paths):
    return processor([Image.open(path) for path in paths], return_tensors="pt").pixel_values


def check(model, photos, folder, outputs, origin, where, *options):
    for quantity, want in outputs.items():
        if quantity == "logits":
            got, labels = predict(model, photos, *options)
            assert labels == [NAMES[i] for i in want.argmax(dim=1)]
        else:
            got = embed(model, photos, folder, "--features", quantity, *options)
        if quantity == "tokens":
            want = want[:, -got.shape[1] * got.shape[2] :]
        assert_agrees(got, want, f"{origin} {quantity}", "", where, TOLERANCE)


@pytest.mark.parametrize("case", TRANSFORMERS)
def test_transformers(case, photos, tmp_path):
    model_class, config = TRANSFORMERS[case]
    model = save_transformers(tmp_path, model_class, config, processor_for(model_class, NATIVE))
    for size in (NATIVE, SMALLER, LARGER):
        if size != NATIVE and case == "clip classifier":
            continue  # transformers runs that class at its own size only
        outputs = transformers_outputs(model, pixels_of(processor_for(model_class, size), photos))
        options = ("--image-size", size) if size != NATIVE else ()
        check(tmp_path, photos, tmp_path, outputs, "transformers", f"{case} at {size}", *options)


@pytest.mark.parametrize("name", TIMM)
def test_timm(name, photos, tmp_path):
    recipe = {"input_size": (3, NATIVE, NATIVE), "crop_pct": 0.875}
    model = save_timm(tmp_path, name, TIMM_SIZES | {"num_classes": 5} | TIMM[name], recipe, {"label_names": NAMES})
    images, positions = [Image.open(path) for path in photos], model.pos_embed
    for size in (NATIVE, SMALLER, LARGER):
        model.set_input_size(img_size=(NATIVE, NATIVE))
        model.pos_embed = positions
        options = ("--image-size", size) if size != NATIVE else ()
        check(tmp_path, photos, tmp_path, timm_outputs(model, images, size), "timm", f"{name} at {size}", *options)


@pytest.mark.parametrize("crop_mode", ["center", "squash", "border"])
def test_timm_recipes(crop_mode, photos, tmp_path):
    recipe = {"input_size": (3, NATIVE, NATIVE), "crop_mode": crop_mode, "interpolation": "bilinear"}
    recipe |= {"crop_pct": 0.9, "mean": (0.2, 0.4, 0.6), "std": (0.3, 0.2, 0.5)}
    model = save_timm(tmp_path, "vit_tiny_patch16_224", TIMM_SIZES | {"num_classes": 0}, recipe)
    outputs = timm_outputs(model, [Image.open(path) for path in photos], NATIVE)
    check(tmp_path, photos, tmp_path, outputs, "timm", crop_mode)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_shards_of_halves(dtype, photos, tmp_path):
    processor = processor_for("ViTModel", NATIVE)
    model = save_transformers(tmp_path / "whole", "ViTForImageClassification", TOWER | LABELS, processor)
    model.to(dtype).save_pretrained(tmp_path, max_shard_size="20KB", save_original_format=dtype == torch.float16)
    processor.save_pretrained(tmp_path)
    assert len(list(tmp_path.glob("model-*.safetensors"))) > 2
    outputs = transformers_outputs(model.float(), pixels_of(processor, photos))
    check(tmp_path, photos, tmp_path, outputs, "transformers", f"shards of {dtype}")


def test_a_converted_model_is_resized_as_its_origin_would(photos, tmp_path):
    model = save_transformers(tmp_path, "ViTModel", TOWER, processor_for("ViTModel", NATIVE))
    vit22("convert", "-m", tmp_path, "-o", tmp_path / "own.safetensors")
    outputs = transformers_outputs(model, pixels_of(processor_for("ViTModel", LARGER), photos))
    check(tmp_path / "own.safetensors", photos, tmp_path, outputs, "transformers", "converted", "--image-size", LARGER)


def test_the_table_of_names_agrees_with_timm(monkeypatch):
    """With its builders replaced, each of timm's constructors returns its arguments."""
    monkeypatch.setattr(vision_transformer, "_create_vision_transformer", lambda _, **arguments: arguments)
    monkeypatch.setattr(deit, "_create_deit", lambda _, **arguments: arguments)
    names = timm.list_models(module=["vision_transformer", "deit"])
    output = subprocess.check_output([BUILD / "tests/parity/timm_driver", *names], text=True)
    known = {name: facts for name, facts in zip(names, map(json.loads, output.splitlines()), strict=True) if facts}
    assert len(known) > 100
    for name, facts in known.items():
        arguments = timm.models.model_entrypoint(name)()
        activation = arguments.get("act_layer")
        want = {
            "width": arguments["embed_dim"],
            "depth": arguments["depth"],
            "heads": arguments["num_heads"],
            "registers": arguments.get("reg_tokens", 0),
            "pool": arguments.get("global_pool", "token"),
            "gelu": {"gelu_tanh": "tanh", "quick_gelu": "sigmoid"}.get(activation, "erf"),
            "swiglu": activation is torch.nn.SiLU,
            "norm_epsilon": arguments.get("norm_layer", timm.layers.LayerNorm)(1).eps,
        }
        assert {key: facts[key] for key in want} == want, name
        assert arguments.get("block_fn") in (None, vision_transformer.ParallelScalingBlock), name
