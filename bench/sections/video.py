"""What decoding adds to embedding a clip's frames, and whether memory grows with the clip's length."""

import gzip
import subprocess
import tempfile
from pathlib import Path
from statistics import median

from models import TITLES, cached, checkpoint
from photos import squares
from setting import Setting
from tables import megabytes, print_table, spread, verdict

from sections.startup import Start, start

FRAMES, SECONDS, RATE, LONGER = 16, 10, 30, 10
ADDED_PERCENT, MEMORY = 15, 1.02
OPENCV_DOC = Path("/usr/share/doc/opencv-doc")
FOOTAGE = {"Hand-held camera": "opencv4/html/box.mp4.gz", "Fixed camera": "examples/data/vtest.avi"}


def ffmpeg(*words: object) -> None:
    done = subprocess.run(["ffmpeg", "-nostdin", "-v", "error", *map(str, words)], capture_output=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"ffmpeg failed: {done.stderr.decode().strip()}")


def clips(footage: str) -> Path:
    """A folder with short.mp4, the footage's first frames enlarged to 720p, and long.mp4, which repeats it."""
    original = OPENCV_DOC / footage
    if not original.is_file():
        raise RuntimeError(f"{original} is missing; install opencv-doc")

    def save(folder: Path) -> None:
        source, content = folder / "source", original.read_bytes()
        source.write_bytes(gzip.decompress(content) if original.suffix == ".gz" else content)
        filters = f"scale=1280:-2,crop=1280:720,setpts=N/{RATE}/TB"
        shape = ["-an", "-vf", filters, "-r", RATE, "-frames", SECONDS * RATE]
        ffmpeg("-i", source, *shape, "-c:v", "libx264", folder / "short.mp4")
        ffmpeg("-stream_loop", LONGER - 1, "-i", folder / "short.mp4", "-c", "copy", folder / "long.mp4")
        source.unlink()

    return cached(f"clips-{original.name}", save)


def take_turns(setting: Setting, model: str, inputs: dict[str, list[object]]) -> dict[str, list[Start]]:
    """Whole runs of `vit22 embed`, in an order that rotates. The first round only warms the page cache."""
    runs: dict[str, list[Start]] = {name: [] for name in inputs}
    names = list(inputs)
    with tempfile.TemporaryDirectory() as scratch:
        command = [setting.build / "vit22", "embed", "-m", checkpoint(model), "--threads", setting.threads]
        output = ["-o", Path(scratch, "features.npy"), "--force", "--quiet", "--json", "--strict"]
        for number in range(1 + setting.rounds(7)):
            first = number % len(names)
            for name in names[first:] + names[:first]:
                runs[name].append(start(setting, [*command, *inputs[name], *output]))
    return {name: starts[1:] for name, starts in runs.items()}


def milliseconds_more(runs: list[Start], others: list[Start]) -> list[float]:
    return [1e3 * (one.seconds - other.seconds) for one, other in zip(runs, others, strict=True)]


def run(setting: Setting) -> None:
    times, sizes = [], []
    for model in setting.chosen(["vit-b"]):
        images = squares(224)[:FRAMES]
        inputs: dict[str, list[object]] = {"one": [images[0]], "images": [*images]}
        for title, footage in FOOTAGE.items():
            inputs[title] = [clips(footage) / "short.mp4", "--frames", FRAMES]
        short = next(iter(FOOTAGE))
        inputs["long"] = [clips(FOOTAGE[short]) / "long.mp4", "--frames", FRAMES]
        runs = take_turns(setting, model, inputs)

        embedding = [more * FRAMES / (FRAMES - 1) for more in milliseconds_more(runs["images"], runs["one"])]
        for title in FOOTAGE:
            added = milliseconds_more(runs[title], runs["images"])
            shares = [100 * more / base for more, base in zip(added, embedding, strict=True)]
            whole = [1e3 * one.seconds for one in runs[title]]
            target = verdict(f"under {ADDED_PERCENT}", median(shares) < ADDED_PERCENT)
            times.append([TITLES[model], title, *map(spread, [whole, embedding, added, shares]), target])
        peaks = [max(one.peak_bytes for one in runs[name]) for name in ("images", short, "long")]
        target = verdict(f"under {MEMORY}", peaks[2] < MEMORY * peaks[1])
        sizes.append([TITLES[model], *map(megabytes, peaks), f"{peaks[2] / peaks[1]:.3f}", target])
    print_table(
        "Model | Footage | Whole command, ms | Embedding, ms | Added by decoding, ms | Added, % | Target",
        times,
        f"{FRAMES} frames of {SECONDS} s of 720p H.264. Embedding is what {FRAMES} ready images take beyond one, "
        f"scaled from {FRAMES - 1} to {FRAMES}. What the clip adds to those includes loading FFmpeg and resizing.",
    )
    if sizes:
        headings = f"Model | Peak MB, images | {SECONDS} s clip | {SECONDS * LONGER} s clip | Long over short | Target"
        print_table(headings, sizes)
