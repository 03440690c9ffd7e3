"""One whole run of the program, with its time and peak memory, and small inputs for it."""

import struct
import subprocess
import tempfile
import time
import zlib
from dataclasses import dataclass
from pathlib import Path

from setting import Setting

SMALL_MODEL = ("--width", 16, "--depth", 1, "--heads", 2, "--mlp-width", 32, "--patch", 4, "--image-size", 8)
SIDE = 8


@dataclass
class Run:
    status: int
    message: str
    seconds: float
    peak_bytes: int


def attempt(setting: Setting, *words: object, cap: int | None = None, stdin: Path = Path("/dev/null")) -> Run:
    """`cap` is on the address space. GNU time reads the peak, since a child of this process would inherit ours."""
    limit = ["prlimit", f"--as={cap}"] if cap else []
    with tempfile.NamedTemporaryFile("r") as report, stdin.open("rb") as source:
        command = ["time", "-q", "-f", "%M", "-o", report.name, *limit, setting.build / "vit22", *words]
        line = [str(word) for word in [*command, "--quiet", "--threads", setting.threads]]
        began = time.perf_counter()
        done = subprocess.run(line, stdin=source, capture_output=True, text=True, errors="replace", check=False)
        return Run(done.returncode, done.stderr.strip(), time.perf_counter() - began, 1024 * int(report.read()))


def complete(setting: Setting, *words: object) -> Run:
    run = attempt(setting, *words)
    if run.status != 0:
        raise RuntimeError(run.message)
    return run


def grey_png(pixels: bytes, claimed_side: int = SIDE) -> bytes:
    def chunk(kind: bytes, body: bytes) -> bytes:
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    rows = b"".join(b"\0" + pixels[at : at + SIDE] for at in range(0, len(pixels), SIDE))
    header = struct.pack(">IIBBBBB", claimed_side, claimed_side, 8, 0, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
