"""Decoding, resizing and RandAugment's operations give Pillow's bytes, and fitting gives each origin's."""

import io
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageOps, features

FILTERS = [Image.Resampling.BILINEAR, Image.Resampling.BICUBIC]
ORIENTATION_TAG = 0x0112


def run_driver(path, *arguments):
    driver = Path(os.environ["VIT22_BUILD"]) / "tests/parity/media_driver"
    return subprocess.run([driver, path, *map(str, arguments)], capture_output=True, check=False)


def ours(path, *arguments):
    result = run_driver(path, *arguments)
    assert result.returncode == 0, result.stderr
    return np.asarray(Image.open(io.BytesIO(result.stdout)))


def assert_same(got, want):
    np.testing.assert_array_equal(got, np.asarray(want), strict=True)


def noise(mode, width, height, low=0, high=256):
    values = np.random.default_rng(width * height).integers(low, high, width * height * len(mode), dtype=np.uint8)
    return Image.frombytes(mode, (width, height), values.tobytes())


def saved(image, path, **options):
    image.save(path, **options)
    return path


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize(("mode", "subsampling"), [("L", 0), ("RGB", 0), ("RGB", 1), ("RGB", 2), ("CMYK", 0)])
def test_jpeg_has_pillows_values(tmp_path, mode, subsampling, progressive):
    path = saved(noise(mode, 45, 37), tmp_path / "a.jpg", subsampling=subsampling, progressive=progressive)
    assert_same(ours(path), Image.open(path).convert("L" if mode == "L" else "RGB"))


def test_ycck_jpeg_has_pillows_values(tmp_path):
    path = saved(noise("CMYK", 45, 37), tmp_path / "a.jpg")
    content = bytearray(path.read_bytes())
    content[content.index(b"Adobe") + 11] = 2  # the colour transform: the same samples now mean YCCK
    path.write_bytes(content)
    assert_same(ours(path), Image.open(path).convert("RGB"))


@pytest.mark.parametrize(("mode", "shown"), [("1", "L"), ("L", "L"), ("P", "RGB"), ("RGB", "RGB")])
def test_png_has_pillows_values(tmp_path, mode, shown):
    image = noise("RGB", 45, 37).convert(mode)
    assert_same(ours(saved(image, tmp_path / "a.png")), image.convert(shown))


@pytest.mark.parametrize(("mode", "shown"), [("LA", "L"), ("RGBA", "RGB")])
def test_transparency_is_blended_on_white(tmp_path, mode, shown):
    image = noise(mode, 45, 37)
    want = Image.new(shown, image.size, "white")
    want.paste(image.convert(shown), mask=image.getchannel("A"))
    assert_same(ours(saved(image, tmp_path / "a.png")), want)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp", "a.tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_turns_as_pillow_does(tmp_path, name, orientation):
    exif = Image.Exif()
    exif[ORIENTATION_TAG] = orientation
    path = saved(noise("RGB", 21, 13), tmp_path / name, exif=exif)
    assert_same(ours(path), ImageOps.exif_transpose(Image.open(path)))


def on_white(image):
    """Pillow's picture as RGB, with any transparency blended."""
    image = image.convert("RGBA")
    shown = Image.new("RGB", image.size, "white")
    shown.paste(image, mask=image.getchannel("A"))
    return shown


def ours_as_rgb(path):
    return np.asarray(Image.fromarray(ours(path)).convert("RGB"))


def noise_as(mode):
    return noise("RGB", 45, 37).convert(mode) if mode in ("1", "P", "YCbCr") else noise(mode, 45, 37)


TIFF_MODES = ["1", "L", "LA", "P", "RGB", "RGBA", "CMYK"]
EXACT_FILES = [
    *[("WebP", mode, {"lossless": lossless}) for mode in ("RGB", "RGBA") for lossless in (False, True)],
    *[("GIF", mode, {"interlace": interlace}) for mode in ("1", "L", "P") for interlace in (False, True)],
    ("GIF", "P", {"transparency": 60}),
    *[("TIFF", mode, {"compression": name}) for mode in TIFF_MODES for name in ("raw", "tiff_lzw", "tiff_deflate")],
    *[("TIFF", "1", {"compression": name}) for name in ("group3", "group4", "packbits")],
    *[("TIFF", mode, {"compression": "jpeg"}) for mode in ("L", "RGB", "YCbCr", "CMYK")],
    ("TIFF", "RGB", {"big_tiff": True}),
    *[("BMP", mode, {}) for mode in ("1", "L", "P", "RGB")],
    *[("PPM", mode, {}) for mode in ("1", "L", "RGB")],
]


@pytest.mark.parametrize(("name", "mode", "options"), EXACT_FILES, ids=str)
def test_other_formats_have_pillows_values(tmp_path, name, mode, options):
    path = saved(noise_as(mode), tmp_path / "a.jpg", format=name, **options)
    assert_same(ours_as_rgb(path), on_white(Image.open(path)))


@pytest.mark.parametrize("name", ["a.webp", "a.gif", "a.tif"])
def test_the_first_frame_or_page_is_pillows(tmp_path, name):
    path = saved(noise_as("RGB"), tmp_path / name, save_all=True, append_images=[Image.new("RGB", (45, 37))])
    assert_same(ours_as_rgb(path), on_white(Image.open(path)))


@pytest.mark.parametrize("white", [1, 7, 100, 254, 1000, 65535])
@pytest.mark.parametrize("as_text", [False, True])
def test_ppm_is_scaled_as_pillow_scales_it(tmp_path, white, as_text):
    samples = np.random.default_rng(white).integers(0, white + 1, 45 * 37 * 3)
    samples[2 * samples * 255 % (2 * white) == white] = 0  # Pillow rounds halves to even
    binary = samples.astype(">u2" if white > 255 else "u1").tobytes()
    path = tmp_path / "a.ppm"
    header = f"P{3 if as_text else 6}\n45 37\n{white}\n".encode()
    path.write_bytes(header + ("".join(f"{sample}\n" for sample in samples).encode() if as_text else binary))
    assert_same(ours(path), Image.open(path))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(
    ("mode", "colour_range"), [("RGB", "full"), ("RGB", "limited"), ("RGBA", "full"), ("L", "full")]
)
def test_avif_has_pillows_values_to_within_rounding(tmp_path, mode, colour_range, orientation):
    if not features.check("avif"):
        pytest.skip("this Pillow cannot write AVIF")
    exif = Image.Exif()
    exif[ORIENTATION_TAG] = orientation
    # With colour at full size, which leaves the two libraries only their own rounding of the matrix and range.
    options = {"subsampling": "4:4:4", "range": colour_range, "quality": 90, "exif": exif}
    path = saved(noise_as(mode), tmp_path / "a.avif", **options)
    want = on_white(ImageOps.exif_transpose(Image.open(path)))
    # libheif stretches a limited range to 256 rather than 255, which is worth one more level.
    assert np.abs(ours_as_rgb(path).astype(int) - np.asarray(want)).max() <= (3 if colour_range == "limited" else 2)


@pytest.mark.parametrize("mode", ["L", "RGB"])
@pytest.mark.parametrize("which", range(len(FILTERS)))
def test_resizing_any_box_to_any_size_has_pillows_bytes(tmp_path, mode, which):
    random = np.random.default_rng(which)
    for width, height in [(1, 1), (2, 301), (3, 300), (500, 3), (97, 61), (224, 224)]:
        image = noise(mode, width, height)
        path = saved(image, tmp_path / "a.png")
        for _ in range(6):
            left, right = sorted(random.choice(width + 1, 2, replace=False).tolist())
            top, bottom = sorted(random.choice(height + 1, 2, replace=False).tolist())
            size, box = tuple(random.integers(1, 150, 2).tolist()), (left, top, right, bottom)
            assert_same(ours(path, "resize", which, *size, *box), image.resize(size, FILTERS[which], box))


@pytest.mark.parametrize("squash", [False, True])
@pytest.mark.parametrize(("mode", "channels"), [("RGB", 3), ("RGB", 1), ("L", 3)])
def test_fitting_is_a_resize_and_torchvisions_centre_crop(tmp_path, mode, channels, squash):
    size = 24
    for width, height, resize in [(27, 24, 24), (24, 29, 24), (101, 67, 27), (9, 14, 29), (24, 24, 24), (30, 3100, 24)]:
        image = noise(mode, width, height)
        resized = [resize if squash else int(resize * side / min(width, height)) for side in image.size]
        left, top = (round((side - size) / 2) for side in resized)
        want = image.convert("L" if channels == 1 else "RGB").resize(resized, Image.Resampling.BICUBIC)
        got = ours(saved(image, tmp_path / "a.png"), "fit", 1, int(squash), size, resize, channels)
        assert_same(got, want.crop((left, top, left + size, top + size)))


FITS = {"center": 0, "squash": 1, "border": 2}
PLAIN_BICUBIC, ROUNDING_DOWN = 2, 1
SHAPES = [(227, 224), (229, 224), (224, 231), (640, 427), (97, 301), (31, 17)]


@pytest.mark.parametrize("crop_mode", FITS)
@pytest.mark.parametrize("crop_pct", [1.0, 0.875, 1.15])
def test_fitting_has_timms_bytes(tmp_path, crop_mode, crop_pct):
    from timm.data import create_transform

    options = {"interpolation": "bicubic", "mean": (0.5, 0.5, 0.5), "normalize": False}
    transform = create_transform(224, crop_pct=crop_pct, crop_mode=crop_mode, **options)
    for shape in SHAPES:
        image = noise("RGB", *shape)
        got = ours(saved(image, tmp_path / "a.png"), "fit", 1, FITS[crop_mode], 224, int(224 / crop_pct), 3)
        assert_same(got, transform(image).permute(1, 2, 0))


# transformers has a back end on Pillow, and one on torchvision, whose weights have fewer bits.
@pytest.mark.parametrize(("processor", "tolerance"), [("BitImageProcessorPil", 0), ("BitImageProcessor", 2)])
@pytest.mark.parametrize("which", range(len(FILTERS)))
@pytest.mark.parametrize(("squash", "resize"), [(False, 224), (False, 256), (True, 224), (True, 251)])
def test_fitting_has_transformers_bytes(tmp_path, processor, tolerance, which, squash, resize):
    import transformers

    size = {"height": resize, "width": resize} if squash else {"shortest_edge": resize}
    options = {"crop_size": 224, "resample": FILTERS[which], "do_rescale": False, "do_normalize": False}
    process = getattr(transformers, processor)(size=size, **options)
    for shape in SHAPES:
        image = noise("RGB", *shape)
        got = ours(saved(image, tmp_path / "a.png"), "fit", which, int(squash), 224, resize, 3, ROUNDING_DOWN)
        want = np.asarray(process(image)["pixel_values"][0]).transpose(1, 2, 0)
        assert np.abs(got.astype(int) - want).max() <= tolerance


def test_plain_bicubic_is_pytorchs_to_within_rounding(tmp_path):
    import torch

    # Mid-greys, so that neither pass overshoots a byte. Each pass rounds once, and the second magnifies the first's
    # half by at most 1.375, the sum of the sizes of its weights.
    for shape, size in [((97, 61), (30, 24)), ((9, 14), (40, 33)), ((1, 3), (5, 2))]:
        image = noise("RGB", *shape, 64, 192)
        pixels = torch.tensor(np.asarray(image)).permute(2, 0, 1)[None].double()
        want = torch.nn.functional.interpolate(pixels, size[::-1], mode="bicubic")[0].permute(1, 2, 0).numpy()
        got = ours(saved(image, tmp_path / "a.png"), "resize", PLAIN_BICUBIC, *size, 0, 0, *shape)
        assert np.abs(got - want).max() <= 0.5 * 1.375 + 0.5


def warped(image, *matrix):
    return image.transform(image.size, Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR)


# In the order of the enum `distortion`: amounts to try, and Pillow's way.
FACTORS = [0, 0.5, 0.73, 1.27, 1.9]
DISTORTIONS = {
    "nothing": ([0], lambda image, _: image),
    "autocontrast": ([0], lambda image, _: ImageOps.autocontrast(image)),
    "equalise": ([0], lambda image, _: ImageOps.equalize(image)),
    "posterise": ([1, 4, 7, 8], ImageOps.posterize),
    "solarise": ([0, 128, 178.5], ImageOps.solarize),
    "brightness": (FACTORS, lambda image, factor: ImageEnhance.Brightness(image).enhance(factor)),
    "contrast": (FACTORS, lambda image, factor: ImageEnhance.Contrast(image).enhance(factor)),
    "colour": (FACTORS, lambda image, factor: ImageEnhance.Color(image).enhance(factor)),
    "sharpness": (FACTORS, lambda image, factor: ImageEnhance.Sharpness(image).enhance(factor)),
    "rotate": ([9, -9, 27], lambda image, degrees: image.rotate(degrees, Image.Resampling.BILINEAR)),
    "shear-x": ([0.09, -0.3], lambda image, slope: warped(image, 1, slope, -slope * image.height / 2, 0, 1, 0)),
    "shear-y": ([0.09, -0.3], lambda image, slope: warped(image, 1, 0, 0, slope, 1, -slope * image.width / 2)),
    "shift-x": ([0.136, -0.3], lambda image, share: warped(image, 1, 0, share * image.width, 0, 1, 0)),
    "shift-y": ([0.136, -0.3], lambda image, share: warped(image, 1, 0, 0, 0, 1, share * image.height)),
}


@pytest.mark.parametrize("mode", ["L", "RGB"])
@pytest.mark.parametrize("name", DISTORTIONS)
def test_distortion_has_pillows_bytes(tmp_path, name, mode):
    amounts, pillows = DISTORTIONS[name]
    for image in [noise(mode, 46, 38, 20, 230), noise(mode, 28, 28), noise(mode, 2, 6), noise(mode, 8, 8, 50, 51)]:
        path = saved(image, tmp_path / "a.png")
        for amount in amounts:
            assert_same(ours(path, "distort", list(DISTORTIONS).index(name), amount), pillows(image, amount))
