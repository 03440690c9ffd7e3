"""Frames sampled from real videos are those that the ffmpeg program gives when it decodes every frame in turn."""

import gzip
import io
import json
import os
import shutil
import subprocess
from bisect import bisect_right
from fractions import Fraction
from itertools import groupby
from pathlib import Path

import numpy as np
import pytest

FOOTAGE = Path("/usr/share/doc/opencv-doc")
SAMPLES = [1, 5, 16, 61]

pytestmark = pytest.mark.skipif(
    not (shutil.which("ffmpeg") and (FOOTAGE / "examples/data").is_dir()), reason="needs ffmpeg and opencv-doc"
)


def ffmpeg(*words):
    command = ["ffmpeg", "-nostdin", "-v", "error", *map(str, words)]
    return subprocess.run(command, capture_output=True, check=True).stdout


def footage(name, folder):
    (path,) = [*FOOTAGE.glob(f"examples/data/{name}"), *FOOTAGE.glob(f"opencv4/html/{name}*")]
    if path.suffix != ".gz":
        return path
    (folder / name).write_bytes(gzip.decompress(path.read_bytes()))
    return folder / name


def ours(path, samples, threads):
    """(first, count, seconds, pixels) for each frame."""
    driver = Path(os.environ["VIT22_BUILD"]) / "tests/parity/video_driver"
    result = subprocess.run([driver, path, str(samples), str(threads)], capture_output=True, check=False)
    assert (result.returncode, result.stderr) == (0, b"")
    output, frames = io.BytesIO(result.stdout), []
    while line := output.readline():
        first, count, seconds, width, height = line.split()
        pixels = np.frombuffer(output.read(int(width) * int(height) * 3), np.uint8)
        frames.append((int(first), int(count), float(seconds), pixels.reshape(int(height), int(width), 3)))
    return frames


def theirs(path, filters="null"):
    """Every frame, flat. Whatever is transparent is blended on white."""
    has_alpha = path.suffix == ".gif"
    layout = "rgba" if has_alpha else "rgb24"
    raw = ffmpeg("-i", path, "-an", "-vsync", "passthrough", "-vf", filters, "-pix_fmt", layout, "-f", "rawvideo", "-")
    pixels = np.frombuffer(raw, np.uint8).reshape(-1, len(layout) if has_alpha else 3)
    return np.where(pixels[:, 3:] == 0, np.uint8(255), pixels[:, :3]) if has_alpha else pixels


def stated_times(path):
    """When each frame starts, from the first, and then when the last ends, by ffprobe's list of packets."""
    entries = "stream=time_base:packet=pts,dts,duration,flags"
    command = ["ffprobe", "-v", "quiet", "-select_streams", "v", "-show_entries", entries, "-of", "json", path]
    listing = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    stamp = "dts" if path.suffix == ".avi" else "pts"
    packets = sorted((packet[stamp], packet["duration"]) for packet in listing["packets"] if "D" not in packet["flags"])
    ticks = [start for start, _ in packets] + [sum(packets[-1])]
    return [(tick - ticks[0]) * Fraction(listing["streams"][0]["time_base"]) for tick in ticks]


def assert_sampled(path, times, every_frame):
    """The pixels are held to be equal, since both sides convert them with libswscale's defaults."""
    for samples in SAMPLES:
        shown = [bisect_right(times, times[-1] * Fraction(2 * i + 1, 2 * samples)) - 1 for i in range(samples)]
        wanted = [(shown.index(number), len(list(run)), number) for number, run in groupby(shown)]
        for threads in (1, 2):
            frames = ours(path, samples, threads)
            assert [frame[:2] for frame in frames] == [want[:2] for want in wanted]
            for (_, _, seconds, pixels), (_, _, number) in zip(frames, wanted, strict=True):
                assert seconds == pytest.approx(float(times[number]), abs=1e-6)
                want = every_frame.reshape(len(times) - 1, *pixels.shape)[number]
                assert np.array_equal(pixels, want), f"frame {number}, of {samples} samples on {threads} threads"


@pytest.mark.parametrize(
    "name", ["box.mp4", "cup.mp4", "Megamind.avi", "tree.avi", "vtest.avi", "meanshift_face.gif", "hdfview_demo.gif"]
)
def test_real_videos(tmp_path, name):
    path = footage(name, tmp_path)
    assert_sampled(path, stated_times(path), theirs(path))


FRAMES, RATE = 150, 30
X264 = "-c:v libx264 -preset veryfast"
X265 = "-c:v libx265 -preset ultrafast -x265-params log-level=none"
LARGE = "-qp 6"  # enough bytes that seeking is worth it
ENCODINGS = [
    *((kind, f"{X264} {LARGE} -g {gop}") for kind in ("mp4", "mov", "mkv", "avi", "ts") for gop in (12, 250)),
    *((kind, f"{X264} {LARGE} -x264-params keyint=20:open-gop=1") for kind in ("mp4", "mkv", "avi", "ts")),
    ("mp4", f"{X264} {LARGE} -g 20 -bf 0"),
    ("mp4", f"{X264} {LARGE} -g 20 -movflags frag_keyframe+empty_moov"),
    ("mp4", f"{X264} {LARGE} -g 20 -movflags negative_cts_offsets"),
    ("mp4", f"{X264} {LARGE} -x264-params keyint=20:intra-refresh=1"),
    ("mp4", f"{X264} -g 20 -pix_fmt yuv420p10le -colorspace bt2020nc"),
    ("mp4", f"{X264} -g 20 -pix_fmt yuvj420p -colorspace bt709"),
    ("mkv", f"{X264} {LARGE} -g 20 -live 1"),
    ("m2ts", f"{X264} -g 20 -flags +ildct"),
    ("mp4", f"{X265}:keyint=20:qp=4"),
    ("mkv", f"{X265}:keyint=20:temporal-layers=1"),
    ("webm", "-c:v libvpx -deadline realtime -cpu-used 8 -g 20 -b:v 4M"),
    ("webm", "-c:v libvpx-vp9 -deadline realtime -cpu-used 8 -g 20 -b:v 4M"),
    ("webm", "-c:v libaom-av1 -usage realtime -cpu-used 8 -g 20"),
    *((kind, "-c:v mpeg4 -bf 2 -q:v 1 -qmin 1 -g 12") for kind in ("avi", "mp4")),
    ("avi", "-c:v mjpeg -q:v 2"),
    ("ts", "-c:v mpeg2video -bf 2 -q:v 2"),
    ("mov", "-c:v prores_ks -profile:v 0"),
    ("mkv", "-c:v ffv1 -pix_fmt gray"),
    ("avi", "-c:v rawvideo -pix_fmt bgr24"),
    ("avi", "-c:v rawvideo -pix_fmt pal8 -sws_dither none"),
]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    frames = f"scale=352:264,setpts=N/{RATE}/TB,trim=end_frame={FRAMES}"
    ffmpeg("-i", footage("box.mp4", folder), "-vf", frames, "-r", RATE, folder / "source.y4m")
    return folder / "source.y4m"


@pytest.mark.parametrize(("kind", "options"), ENCODINGS)
def test_encodings(tmp_path, source, kind, options):
    path, sound = tmp_path / f"clip.{kind}", [] if kind == "avi" else ["-f", "lavfi", "-i", "sine=duration=6"]
    ffmpeg("-i", source, *sound, "-vsync", "passthrough", *options.split(), path)
    assert_sampled(path, [Fraction(i, RATE) for i in range(FRAMES + 1)], theirs(path))


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_turned_clips_with_wide_pixels(tmp_path, source, degrees):
    plain, turned = tmp_path / "plain.mp4", tmp_path / "turned.mp4"
    ffmpeg("-i", source, "-frames", 10, "-vf", "setsar=3/2", *X264.split(), plain)
    if b"-display_rotation" in ffmpeg("-h", "full"):
        ffmpeg("-display_rotation", degrees, "-i", plain, "-c", "copy", turned)
    else:
        ffmpeg("-i", plain, "-c", "copy", "-metadata:s:v", f"rotate={degrees}", turned)
    wide = theirs(plain, "scale=iw*sar:ih").reshape(10, 264, 528, 3)
    assert_sampled(turned, [Fraction(i, RATE) for i in range(11)], np.rot90(wide, degrees // 90, axes=(1, 2)))
